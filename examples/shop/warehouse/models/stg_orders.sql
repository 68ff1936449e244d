select
    id as order_id,
    customer_id,
    status,
    {{ as_units('amount_cents') }} as amount,
    placed_at
from {{ source('shop', 'orders') }}
