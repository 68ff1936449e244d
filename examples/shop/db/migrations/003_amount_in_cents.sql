ALTER TABLE orders RENAME COLUMN amount TO amount_cents;
ALTER TABLE orders ADD COLUMN currency char(3) NOT NULL DEFAULT 'EUR';
