-- The customers who get this month's offer.
SELECT customer_id, points
FROM reporting.churn_risk
JOIN loyalty_points USING (customer_id)
WHERE risk > 0.8;
