select
    customer_id,
    {% for status in var('statuses') -%}
    count(*) filter (where status = '{{ status }}') as {{ status }}_orders,
    {% endfor -%}
    sum(amount) as spent,
    max(placed_at) as last_order_at
from {{ ref('stg_orders') }}
group by customer_id
