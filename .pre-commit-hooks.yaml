# A change to any file can break a reader in any other, so each hook looks at the whole estate, on every commit.
- id: seamcheck
  name: seamcheck
  description: Fail on a new broken read of a table or a payload
  entry: seamcheck check
  language: python
  pass_filenames: false
  always_run: true
- id: seamcheck-ratchet
  name: seamcheck ratchet
  description: Fail if anything stands below the ledger, or if the commit lowers the ledger itself
  entry: seamcheck ratchet --base HEAD
  language: python
  pass_filenames: false
  always_run: true
