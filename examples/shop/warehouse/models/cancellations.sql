with events as (
    select * from {{ source('shop', 'order_events') }}
)

select
    (body ->> 'order_id')::bigint as order_id,
    body ->> 'reason' as cause,
    received_at as cancelled_at
from events
where body ->> 'type' = 'cancelled'
