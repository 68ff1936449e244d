sources:
  - name: shop
    schema: public
    tables:
      - name: customers
      - name: order_events
      - name: orders
