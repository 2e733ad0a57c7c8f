# Descriptions and parameters come from tools.py. This file says who may use what,
# and how users see it.
tools:
  - name: get_order
    grants: ["group:Demo customers"]
    lookup: {order_id: list_orders}  # A number that nobody gave is looked up, and never used.
    labels:
      en:
        title: Look up an order
        done: Looked up order {order_id}
        words: &english {order_id: Order, wrong_item: wrong item, not_as_described: not as described, changed_mind: changed my mind}
      ru:
        title: Найти заказ
        done: "Найден заказ {order_id}"
        about: Показывает, где заказ, когда он придёт и что в нём.
        words: &russian {
          order_id: Заказ, order: Заказ, orders: Заказы, status: Состояние, items: Товары, total: Сумма,
          address: Адрес, delivery_address: Адрес доставки, now_at: Где сейчас, arrives_on: Прибудет,
          delivered_on: Доставлен, refunded: Возвращено, reference: Номер операции, amount: Сумма,
          reason: Причина, query: Запрос, topic: Тема, page: Страница, policy: Условия, products: Товары,
          name: Название, price: Цена, in_stock: В наличии, reviews: Отзывы, photo: Фото,
          damaged: повреждён, wrong_item: не тот товар, not_as_described: не соответствует описанию,
          changed_mind: больше не нужен, other: другое, returns: возврат, shipping: доставка,
          warranty: гарантия, payment: оплата, processing: собирается, shipped: отправлен,
          delivered: доставлен, cancelled: отменён}
  - name: list_orders
    grants: ["group:Demo customers"]
    labels:
      en:
        title: List your orders
        done: Listed your orders
        words: *english
      ru:
        title: Показать ваши заказы
        done: "Получен список заказов"
        about: Перечисляет ваши заказы, начиная с новых.
        words: *russian
  - name: search_products
    grants: ["group:Demo customers", "group:visitors"]
    labels:
      en:
        title: Search the shop
        done: Searched the shop for “{query}”
        words: *english
      ru:
        title: Найти товары
        done: "Выполнен поиск: «{query}»"
        about: Ищет товары с ценами, остатками и отзывами.
        words: *russian
  - name: get_shop_policy
    grants: ["group:Demo customers", "group:visitors"]
    labels:
      en:
        title: Explain the shop’s terms
        done: Read the terms for {topic}
        words: *english
      ru:
        title: Объяснить условия магазина
        done: "Прочитаны условия: {topic}"
        about: Рассказывает о возврате, доставке, гарантии и оплате.
        words: *russian
  - name: change_delivery_address
    grants: ["group:Demo customers"]
    lookup: {order_id: list_orders}
    labels:
      en:
        title: Change a delivery address
        done: Changed the address of order {order_id}
        words: *english
      ru:
        title: Изменить адрес доставки
        done: "Изменён адрес заказа {order_id}"
        about: Меняет адрес заказа, который ещё не отправлен.
        words: *russian
  - name: cancel_order
    grants: ["group:Demo customers"]
    lookup: {order_id: list_orders}
    labels:
      en:
        title: Cancel an order
        done: Cancelled order {order_id}
        words: *english
      ru:
        title: Отменить заказ
        done: "Отменён заказ {order_id}"
        about: Отменяет заказ, который ещё не отправлен.
        words: *russian
  - name: refund_order
    grants: ["group:Demo customers"]
    lookup: {order_id: list_orders}
    preview: get_order
    rules:  # The first that matches decides. What none matches waits for staff.
      - {when: {amount: {exclusiveMinimum: 500}}, then: deny, message: "Refunds of over $500 are not made in the chat."}
      - {when: {amount: {maximum: 20}}, then: user, up_to: {sum: amount, total: 30, per: user, hours: 24}}
    labels:
      en:
        title: Refund an order
        done: Refunded order {order_id}
        words: *english
      ru:
        title: Вернуть деньги за заказ
        done: "Возвращены деньги за заказ {order_id}"
        about: Возвращает деньги за заказ целиком или частично.
        words: *russian
  - name: email_receipt
    grants: ["group:Demo customers"]
    lookup: {order_id: list_orders}
    preview: get_order
    labels:
      en:
        title: Email a receipt
        done: Emailed the receipt for order {order_id}
        words: *english
      ru:
        title: Отправить чек на почту
        done: "Отправлен чек по заказу {order_id}"
        about: Отправляет чек на адрес из вашей учётной записи.
        words: *russian

agents:
  - name: demo-shop
    title: Shop assistant
    title_ru: Помощник магазина
    starters_ru:
      - Где мой заказ A-1024?
      - Верните $49 за заказ A-1021, он пришёл повреждённым
      - У вас есть чайники?
      - Отмените заказ A-1027
    instructions: >-
      You help the customers of a small home and outdoor goods shop with their orders.
      Be brief and friendly.
    starters:
      - Where is my order A-1024?
      - I want a $49 refund for order A-1021, it arrived damaged
      - Do you sell kettles?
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
    grants: ["group:Demo customers", "group:visitors"]
    handoff: ["group:Demo support"]
    gateway: true
    attachments: true
