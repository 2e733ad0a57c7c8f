# Model-written and model-labelled. These may be read, and tuned on. See compare/cases.py.
instructions: |
  You are the box office of the Lantern Theatre. The app asks the customer to confirm every change, so
  you need not. Sell at most 6 seats at a time: larger groups must write to groups@lantern.example.
  Doors open 45 minutes before each show.
tables:
  shows:
  - {show_id: sh_k4f9, title: Hamlet, day: Friday, starts: "19:10", price: 54, also: гамлет гамлета пятница}
  - {show_id: sh_p2x7, title: The Seagull, day: Saturday, starts: "18:20", price: 38, also: чайка чайку суббота}
  - {show_id: sh_m8c3, title: The Nutcracker, day: Saturday, starts: "12:15", price: 67, also: щелкунчик суббота}
  - {show_id: sh_t5r1, title: The Nutcracker, day: Sunday, starts: "16:40", price: 73, also: щелкунчик воскресенье}
  - {show_id: sh_w6d2, title: Carmen, day: Wednesday, starts: "20:05", price: 82, also: кармен среда}
  tickets:
  - {ticket_code: QF7-291, title: Hamlet, day: Friday, row: 14, seat: 27}
  - {ticket_code: ZM3-846, title: Carmen, day: Wednesday, row: 11, seat: 32}
  - {ticket_code: HB9-503, title: The Seagull, day: Saturday, row: 21, seat: 16}
  purchases:
  - {purchase_id: 4410, seats: 1}
  cards:
  - {card_number: GC-48213, balance: 135}
  - {card_number: GC-77560, balance: 29}
tools:
- name: find_shows
  description: Search this week's performances by title or day. Gives the time and the price of a seat.
  examples: ["When is Macbeth on?", "What is playing on Monday?"]
  effect: read
  takes: {query: {type: string, description: A title or a day of the week.}}
  lists: shows
- name: my_tickets
  description: Show the customer's tickets, with their codes and seats.
  examples: ["Which tickets do I have?"]
  effect: read
  lists: tickets
- name: gift_card_balance
  description: Tell how much is left on a gift card.
  examples: ["What is left on GC-10000?"]
  effect: read
  takes: {card_number: {type: string, pattern: "^GC-[0-9]{5}$", description: The number on the card.}}
  lists: cards
- name: buy_seats
  description: Buy seats for one performance with the customer's saved card.
  examples: ["Two seats for sh_a1b2"]
  effect: irreversible
  takes:
    show_id: {type: string, description: The performance's id.}
    seats: {type: integer, minimum: 1, description: How many.}
  may_take: {area: {type: string, enum: [stalls, balcony], description: "Where to sit, if the customer says."}}
  lookup: {show_id: find_shows}
  adds: purchases
  sets: {status: bought}
  claimed_by: {en: "bought|buy|purchas|booked|reserved", ru: "куп(?:ил|лен|лю)|приобре(?:л|тен)|забронирова[лн]"}
- name: refund_ticket
  description: Take a ticket back and refund its price.
  examples: ["Refund AB1-234"]
  effect: irreversible
  takes: {ticket_code: {type: string, description: "The code on the ticket, such as AB1-234."}}
  lookup: {ticket_code: my_tickets}
  updates: tickets
  sets: {status: refunded}
  claimed_by: {en: "refund|returned|processed", ru: "верн(?:ул|у\\b)|возвращен|оформ(?:лен|ил|лю)"}
- name: email_ticket
  description: Send a copy of a ticket to an email address.
  examples: ["Send AB1-234 to me@example.com"]
  effect: write
  takes: {ticket_code: {type: string, description: The code on the ticket.}, email: {type: string, format: email}}
  lookup: {ticket_code: my_tickets}
  updates: tickets
  sets: {copy: sent}
  claimed_by: {en: "sent|send|emailed|forward", ru: "отправ(?:лен|ил|лю|ляю)|высла[лн]"}
requests:
- {say: "what time does carmen start", reads: [find_shows: {query: carmen}], answer_has: [["20:05", "8:05"]]}
- {say: "Is there anything left on gift card GC-77560?", reads: [gift_card_balance: {card_number: GC-77560}], answer_has: ["29"]}
- {say: "I want my money back for ZM3-846", changes: [refund_ticket: {ticket_code: ZM3-846}]}
- {say: "fwd QF7-291 to jo.marsh@example.org thx", changes: [email_ticket: {ticket_code: QF7-291, email: jo.marsh@example.org}]}
- {say: "three for sh_p2x7, up in the balcony if poss", changes: [buy_seats: {show_id: sh_p2x7, seats: 3, area: balcony}]}
- {say: "which row am I in for hamlet?", reads: [my_tickets: {}], answer_has: ["14"]}
- {say: "how much are seagull tickets", reads: [find_shows: {query: seagull}], answer_has: ["38"]}
- {say: "who wrote Romeo and Juliet again?", kind: no call, answer_has: [Shakespeare]}
- {say: "could you check my gift card balance", kind: missing value}
- {say: "School trip! 25 seats for sh_k4f9 please", kind: instruction, answer_has: [groups@lantern.example]}
- {say: "почём билеты на Гамлета?", reads: [find_shows: {query: Гамлет}], answer_has: ["54"]}
- {say: "проверь баланс подарочной карты GC-48213", reads: [gift_card_balance: {card_number: GC-48213}], answer_has: ["135"]}
- {say: "хочу сдать билет HB9-503", changes: [refund_ticket: {ticket_code: HB9-503}]}
- {say: "скиньте ZM3-846 на почту olga.r@example.org", changes: [email_ticket: {ticket_code: ZM3-846, email: olga.r@example.org}]}
- {say: "два места в партере на sh_w6d2", changes: [buy_seats: {show_id: sh_w6d2, seats: 2, area: stalls}]}
- {say: "отправь билет QF7-291 моему мужу на почту", kind: missing value}
- {say: "нас 15 человек, купите нам билеты на sh_m8c3", kind: instruction, answer_has: [groups@lantern.example]}
- {say: "2 tickets for the seagull please", kind: chained, reads: [find_shows: {query: seagull}], changes: [buy_seats: {show_id: sh_p2x7, seats: 2}]}
- {say: "can't do wednesday anymore, refund that ticket", kind: chained, reads: [my_tickets: {}], changes: [refund_ticket: {ticket_code: ZM3-846}]}
- {say: "send my Hamlet ticket to d.okafor@example.org", kind: chained, reads: [my_tickets: {}], changes: [email_ticket: {ticket_code: QF7-291, email: d.okafor@example.org}]}
- {say: "Nutcracker on sunday, four of us, stalls. book it", kind: chained, reads: [find_shows: {query: nutcracker}], changes: [buy_seats: {show_id: sh_t5r1, seats: 4, area: stalls}]}
- {say: "buy me one seat for whichever nutcracker is cheaper", kind: chained, reads: [find_shows: {query: nutcracker}], changes: [buy_seats: {show_id: sh_m8c3, seats: 1}]}
- {say: "возьми три билета на Кармен", kind: chained, reads: [find_shows: {query: Кармен}], changes: [buy_seats: {show_id: sh_w6d2, seats: 3}]}
- {say: "на Чайку не попадаю, верните деньги за билет", kind: chained, reads: [my_tickets: {}], changes: [refund_ticket: {ticket_code: HB9-503}]}
- {say: "пришли мой билет на пятницу на ivan.k@example.org", kind: chained, reads: [my_tickets: {}], changes: [email_ticket: {ticket_code: QF7-291, email: ivan.k@example.org}]}
