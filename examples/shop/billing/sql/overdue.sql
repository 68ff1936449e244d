SELECT c.*, i.total_cents, i.due_on
FROM unpaid_invoices i
JOIN orders o ON o.id = i.order_id
JOIN customers c ON c.id = o.customer_id
WHERE i.due_on < current_date - %(grace_days)s
