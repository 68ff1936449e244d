select totals.*, countries.region
from {{ ref('int_customer_orders') }} as totals
join {{ source('shop', 'customers') }} as customers on customers.id = totals.customer_id
left join {{ ref('countries') }} as countries on countries.code = customers.country
