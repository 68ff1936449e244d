CREATE TABLE invoices (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    order_id bigint NOT NULL UNIQUE REFERENCES orders,
    total_cents integer NOT NULL,
    due_on date NOT NULL,
    paid_on date
);

CREATE VIEW unpaid_invoices AS
SELECT id, order_id, total_cents, due_on FROM invoices WHERE paid_on IS NULL;
