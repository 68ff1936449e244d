CREATE TABLE loyalty.balances (points integer);
SELECT id, more FROM wide;
