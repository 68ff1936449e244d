-- The example's tables that its dbt project reads, for `compare-dbt.py`.
CREATE SCHEMA public;
CREATE TABLE public.customers (id bigint, email text, name text, country text);
CREATE TABLE public.orders (id bigint, customer_id bigint, status text, amount_cents integer, placed_at timestamp);
CREATE TABLE public.order_events (id bigint, received_at timestamptz, body json);
