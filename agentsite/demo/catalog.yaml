# Descriptions and parameters come from tools.py. This file says who may use what.
tools:
  - {name: get_order, grants: ["group:Demo customers"]}
  - {name: list_orders, grants: ["group:Demo customers"]}
  - {name: search_products, grants: ["group:Demo customers"]}
  - {name: get_shop_policy, grants: ["group:Demo customers"]}
  - {name: change_delivery_address, grants: ["group:Demo customers"]}
  - {name: cancel_order, grants: ["group:Demo customers"]}
  - {name: refund_order, preview: get_order, grants: ["group:Demo customers"]}
  - {name: email_receipt, preview: get_order, grants: ["group:Demo customers"]}

agents:
  - name: demo-shop
    title: Shop assistant
    instructions: >-
      You help the customers of a small home and outdoor goods shop with their orders.
      Be brief and friendly.
    starters:
      - Where is my order A-1024?
      - I want a refund for order A-1021, it arrived damaged
      - Show my orders
      - Cancel order A-1027
    tools:
      - get_order
      - list_orders
      - search_products
      - get_shop_policy
      - change_delivery_address
      - cancel_order
      - refund_order
      - email_receipt
    grants: ["group:Demo customers"]
