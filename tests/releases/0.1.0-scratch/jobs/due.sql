CREATE TEMP TABLE due AS SELECT id FROM orders;
SELECT id FROM due;
SELECT table_name FROM information_schema.tables;
