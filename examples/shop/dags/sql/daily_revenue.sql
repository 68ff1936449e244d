INSERT INTO reporting.daily_revenue (day, country, orders, revenue_cents)
SELECT o.placed_at::date, c.country, count(*), sum(o.amount_cents * fx.rate)
FROM orders o
JOIN customers c ON c.id = o.customer_id
-- A vendor's loader creates this table, so only a snapshot says what is in it.
JOIN vendor.exchange_rates fx ON fx.currency = o.currency
WHERE o.placed_at::date = '{{ ds }}' AND o.status <> 'cancelled'
GROUP BY 1, 2;
