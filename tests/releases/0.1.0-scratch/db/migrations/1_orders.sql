CREATE TABLE orders (id bigint, amount integer);
