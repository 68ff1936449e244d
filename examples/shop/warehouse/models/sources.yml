sources:
  - name: shop
    schema: public
    tables:
      - name: customers
      - name: orders
