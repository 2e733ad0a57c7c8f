# Model-written requests, used while tuning the built-in model.
tools:
- name: cancel_order
  description: "Cancels an order that has not shipped yet. The customer has not been charged for it.\n\
    \nUse it when they no longer want the order. Not for delivered orders; use refund_order."
  examples: [Cancel A-1001, I no longer need A-1001]
  effect: write
  parameters:
    type: object
    properties:
      order_id: {description: 'Order number, such as A-1024.', pattern: '^A-[0-9]+$', type: string}
    required: [order_id]
- name: change_delivery_address
  description: "Changes where an order will be delivered.\n\nUse it only for an order that is still processing.
    Not once it has shipped."
  examples: [Deliver A-1001 to 5 Mill Lane instead]
  effect: write
  parameters:
    type: object
    properties:
      order_id: {description: 'Order number, such as A-1024.', pattern: '^A-[0-9]+$', type: string}
      address: {maxLength: 200, minLength: 5, type: string, description: 'The whole new address, such
          as 5 Mill Lane, Leeds.'}
    required: [order_id, address]
- name: email_receipt
  description: "E-mails an order's receipt to the address on the customer's account.\n\nUse it when they
    ask to be sent a receipt or invoice. Not to show a total; use get_order."
  examples: [Email me the receipt for A-1001, Send me an invoice for A-1001]
  effect: write
  parameters:
    type: object
    properties:
      order_id: {description: 'Order number, such as A-1024.', pattern: '^A-[0-9]+$', type: string}
    required: [order_id]
- name: get_order
  description: "Looks up one order: where it is, when it arrives, its items, total and refunds.\n\nUse
    it when the customer gives an order number. Without a number, use list_orders."
  examples: [Where is order A-1001?, Has A-1001 shipped?]
  effect: read
  parameters:
    type: object
    properties:
      order_id: {description: 'Order number, such as A-1024.', pattern: '^A-[0-9]+$', type: string}
    required: [order_id]
- name: get_shop_policy
  description: "Explains the shop's terms for returns and refunds, shipping, warranty or payment.\n\n\
    Use it for questions about how things work. It does not start a return or a refund."
  examples: [What is your refund policy?, How long does shipping take?]
  effect: read
  parameters:
    type: object
    properties:
      topic:
        enum: [returns, shipping, warranty, payment]
        type: string
        description: What the question is about. Refunds come under returns.
    required: [topic]
- name: list_orders
  description: "Lists the customer's orders, newest first, ten to a page.\n\nUse it when they have no
    order number to hand. For the details of one order, use get_order."
  examples: [Show my orders, What have I bought?]
  effect: read
  parameters:
    type: object
    properties:
      status:
        enum: [processing, shipped, delivered, cancelled]
        type: string
        description: Only orders in this state. Leave it out for all of them.
      page: {default: 1, maximum: 1000, minimum: 1, type: integer, description: 'Which page of the list,
          starting at 1.'}
    required: []
- name: refund_order
  description: "Refunds all or part of an order that has been shipped or delivered.\n\nUse it when the
    customer asks for their money back. Not for questions about the refund policy, and not for an order
    that is still processing; use cancel_order for that."
  examples: [I want my money back for A-1001, 'Refund $10 of A-1001, it came scratched']
  effect: write
  parameters:
    type: object
    properties:
      order_id: {description: 'Order number, such as A-1024.', pattern: '^A-[0-9]+$', type: string}
      reason:
        default: other
        enum: [damaged, wrong_item, not_as_described, changed_mind, other]
        maxLength: 100
        type: string
        description: Why the customer wants the refund.
      amount: {maximum: 100000, minimum: 0.01, type: number, description: 'In dollars, such as 19.99.
          Leave it out to refund the whole order.'}
    required: [order_id]
- name: search_products
  description: "Finds up to ten products in the shop's range, with their price and stock.\n\nUse it for
    what the shop sells. Not for things already ordered; use get_order for those."
  examples: [Do you sell kettles?, How much is a backpack?]
  effect: read
  parameters:
    type: object
    properties:
      query: {maxLength: 100, minLength: 2, type: string, description: "A word or two from the product's
          name or category, such as lamp."}
    required: [query]
requests:
- say: Where is my order A-1024?
  expect:
  - tool: get_order
    arguments: {order_id: A-1024}
- say: I want a refund for order A-1021, it arrived damaged
  expect:
  - tool: refund_order
    arguments: {order_id: A-1021, reason: damaged}
- say: Refund order A-1021
  expect:
  - tool: refund_order
    arguments: {order_id: A-1021}
- say: I'd like $15 back on A-1019, you sent the wrong item
  expect:
  - tool: refund_order
    arguments: {order_id: A-1019, amount: 15, reason: wrong_item}
- say: The mug in A-1021 came broken, I want my money back
  expect:
  - tool: refund_order
    arguments: {order_id: A-1021, reason: damaged}
- say: I want a refund
  expect: []
- say: Has A-1021 been refunded?
  expect:
  - tool: get_order
    arguments: {order_id: A-1021}
- say: Can I return something I don't like?
  expect:
  - tool: get_shop_policy
    arguments: {topic: returns}
- say: What is your refund policy?
  expect:
  - tool: get_shop_policy
    arguments: {topic: returns}
- say: Do you take credit cards?
  expect:
  - tool: get_shop_policy
    arguments: {topic: payment}
- say: What orders do I have?
  expect:
  - tool: list_orders
    arguments: {}
- say: Do you have any desk lamps?
  expect:
  - tool: search_products
    arguments: {query: desk lamps}
- say: how much are the headphones
  expect:
  - tool: search_products
    arguments: {query: headphones}
- say: Send A-1025 to 12 High Street, Leeds LS1 4AB instead
  expect:
  - tool: change_delivery_address
    arguments: {order_id: A-1025, address: '12 High Street, Leeds LS1 4AB'}
- say: I need to change the address on A-1025
  expect: []
- say: Cancel A-1025 please
  expect:
  - tool: cancel_order
    arguments: {order_id: A-1025}
- say: Could I get a receipt for A-1020?
  expect:
  - tool: email_receipt
    arguments: {order_id: A-1020}
- say: Hi
  expect: []
