; The relations that a statement names. Run only on statements that sqlparser refused.
(relation (object_reference) @relation)
(insert (object_reference) @relation)
(from (object_reference) @relation)
