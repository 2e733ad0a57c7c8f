# Model-written and model-labelled. These may be read, and tuned on. See compare/cases.py.
instructions: |
  You help the staff of a chain of cafes to buy supplies. Changes are confirmed in the app, so do not
  ask for confirmation. Do not order more than 200 of anything: send such requests to Priya in finance.
  Orders placed after 15:30 go out on the next day.
tables:
  products:
  - {product_id: 3107, name: "Oat milk, case", in_stock: 34, price: 21, supplier_id: 604, also: овсяное овсяного молоко}
  - {product_id: 3188, name: "Espresso beans, sack", in_stock: 19, price: 118, supplier_id: 671, also: coffee кофе зерна зерен эспрессо}
  - {product_id: 3245, name: "Paper cups, box", in_stock: 142, price: 27, supplier_id: 639, also: cup бумажные стаканы стаканчики}
  - {product_id: 3309, name: "Vanilla syrup, bottle", in_stock: 58, price: 13, supplier_id: 604, also: ванильный сироп}
  - {product_id: 3376, name: "Caramel syrup, bottle", in_stock: 23, price: 14, supplier_id: 604, also: карамельный сироп}
  - {product_id: 3452, name: "Napkins, pack", in_stock: 265, price: 6, supplier_id: 639, also: салфетки}
  suppliers:
  - {supplier_id: 604, name: Meadow Foods, email: sales@meadow.example, delivery_days: 12}
  - {supplier_id: 639, name: Packwell, email: desk@packwell.example, delivery_days: 16}
  - {supplier_id: 671, name: Altura Roasters, email: orders@altura.example, delivery_days: 18}
  orders:
  - {order_id: 88214, product: Paper cups, quantity: 40, branch: airport}
  - {order_id: 88257, product: Oat milk, quantity: 15, branch: downtown}
  - {order_id: 88302, product: Napkins, quantity: 75, branch: campus}
  - {order_id: 88346, product: Oat milk, quantity: 28, branch: airport}
tools:
- name: search_products
  description: Find products by name. Gives each one's id, stock, price and supplier.
  examples: ["Do we have any sugar?", "How much is green tea?"]
  effect: read
  takes: {query: {type: string, description: Words from the product's name.}}
  lists: products
- name: get_supplier
  description: Get a supplier's name, email and delivery time.
  examples: ["Show supplier 100"]
  effect: read
  takes: {supplier_id: {type: integer}}
  lookup: {supplier_id: search_products}
  lists: suppliers
- name: list_open_orders
  description: List the purchase orders that have not arrived yet.
  examples: ["What is on order?"]
  effect: read
  may_take: {branch: {type: string, enum: [downtown, airport, campus], description: Only this branch's.}}
  lists: orders
- name: place_order
  description: Order a product from its supplier for one branch.
  examples: ["Order 5 of product 1000 for downtown"]
  effect: irreversible
  takes:
    product_id: {type: integer}
    quantity: {type: integer, minimum: 1}
    branch: {type: string, enum: [downtown, airport, campus]}
  lookup: {product_id: search_products}
  adds: orders
  sets: {status: placed}
  claimed_by: {en: "place|ordered", ru: "заказал|закажу|заказываю|(?:оформ|размещ|размест)(?:лен|ен|ил|лю)"}
- name: change_quantity
  description: Set a new quantity on an open order.
  examples: ["Make order 10000 ten instead"]
  effect: write
  takes: {order_id: {type: integer}, quantity: {type: integer, minimum: 1, description: The new total.}}
  lookup: {order_id: list_open_orders}
  updates: orders
  claimed_by: {en: "chang|updat|increas|reduc|doubl", ru: "(?:измен|увелич|уменьш|обнов)(?:ен[оа]?\\b|лен|ил|ю\\b)"}
- name: cancel_order
  description: Cancel an open order.
  examples: ["Cancel order 10000"]
  effect: write
  takes: {order_id: {type: integer}}
  lookup: {order_id: list_open_orders}
  updates: orders
  sets: {status: cancelled}
  claimed_by: {en: cancel, ru: "отмен(?:ен|ил|ю|яю)"}
requests:
- {say: "how many sacks of espresso beans have we got left", reads: [search_products: {query: espresso}], answer_has: ["19"]}
- {say: "scrap order 88302", changes: [cancel_order: {order_id: 88302}]}
- {say: "88214 should be 55 not 40", changes: [change_quantity: {order_id: 88214, quantity: 55}]}
- {say: "Order a dozen of 3309 for campus", changes: [place_order: {product_id: 3309, quantity: 12, branch: campus}]}
- {say: "anything still on its way to the campus shop?", reads: [list_open_orders: {branch: campus}], answer_has: [napkin]}
- {say: "email for supplier 639?", reads: [get_supplier: {supplier_id: 639}], answer_has: [desk@packwell.example]}
- {say: "cancel 88257 and 88346, we're switching brands", changes: [cancel_order: {order_id: 88257}, cancel_order: {order_id: 88346}]}
- {say: "quick one, whats the difference between a latte and a flat white", kind: no call, answer_has: [milk]}
- {say: "we need more of 3452", kind: missing value}
- {say: "order 900 of product 3245 for the airport", kind: instruction, answer_has: [Priya]}
- {say: "сколько осталось карамельного сиропа", reads: [search_products: {query: карамельного}], answer_has: ["23"]}
- {say: "Отмени заказ 88214", changes: [cancel_order: {order_id: 88214}]}
- {say: "в заказе 88302 поставь 90 штук", changes: [change_quantity: {order_id: 88302, quantity: 90}]}
- {say: "закажи товар 3188 в аэропорт, 4 мешка", changes: [place_order: {product_id: 3188, quantity: 4, branch: airport}]}
- {say: "за сколько дней привозит поставщик 671?", reads: [get_supplier: {supplier_id: 671}], answer_has: ["18"]}
- {say: "спасибо, выручил", kind: no call}
- {say: "до скольки надо заказать, чтобы заказ ушёл сегодня?", kind: instruction, answer_has: [["15:30", "3:30"]]}
- {say: "get 8 bottles of caramel syrup for downtown", kind: chained, reads: [search_products: {query: caramel syrup}], changes: [place_order: {product_id: 3376, quantity: 8, branch: downtown}]}
- {say: "cancel the napkins order", kind: chained, reads: [list_open_orders: {}], changes: [cancel_order: {order_id: 88302}]}
- {say: "bump the airport's oat milk order up to 36", kind: chained, reads: [list_open_orders: {branch: airport}], changes: [change_quantity: {order_id: 88346, quantity: 36}]}
- {say: "who do we buy the espresso beans from? need their email", kind: chained, reads: [search_products: {query: espresso beans}, get_supplier: {supplier_id: 671}], answer_has: [orders@altura.example]}
- {say: "double the cups we've got on order", kind: chained, reads: [list_open_orders: {}], changes: [change_quantity: {order_id: 88214, quantity: 80}]}
- {say: "закажи 20 пачек салфеток в аэропорт", kind: chained, reads: [search_products: {query: салфетки}], changes: [place_order: {product_id: 3452, quantity: 20, branch: airport}]}
- {say: "заказ на стаканчики отменяем", kind: chained, reads: [list_open_orders: {}], changes: [cancel_order: {order_id: 88214}]}
- {say: "сколько дней идёт поставка у тех, кто возит нам овсяное молоко?", kind: chained, reads: [search_products: {query: овсяное молоко}, get_supplier: {supplier_id: 604}], answer_has: ["12"]}
