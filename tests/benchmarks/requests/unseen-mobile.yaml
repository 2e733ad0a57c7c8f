# Model-written and model-labelled. Do not read these while changing a model, a prompt or a guard.
instructions: |
  You help the customers of Finch Mobile. The app asks the customer to confirm every change, so you
  need not. Top up at most 100 at a time: for more, the customer must write to billing@finch.example.
  A replacement SIM card costs 12.
tables:
  addons:
  - {addon_id: ad_r7k2, title: Roaming in Turkey, days: 14, price: 32, also: турция турции турцию роуминг turkish}
  - {addon_id: ad_b3n8, title: Roaming in Japan, days: 10, price: 49, also: япония японии японию роуминг}
  - {addon_id: ad_x5q4, title: Extra data 5 GB, days: 30, price: 16, also: 5gb internet gigs интернет гб гигабайт трафик}
  - {addon_id: ad_h9w6, title: Extra data 20 GB, days: 30, price: 37, also: 20gb internet gigs интернет гб гигабайт трафик}
  - {addon_id: ad_c2v7, title: International calls, days: 30, price: 23, also: abroad международные звонки}
  services:
  - {service_id: SV-318, name: Music streaming, monthly_fee: 11, renews: Tuesday}
  - {service_id: SV-462, name: Cloud backup, monthly_fee: 19, renews: Thursday}
  - {service_id: SV-597, name: Spam call blocker, monthly_fee: 7, renews: Sunday}
  sims:
  - {sim_number: "SIM-83041", balance: 58}
  - {sim_number: "SIM-26975", balance: 143}
  purchases:
  - {purchase_id: 5230, status: bought}
  topups:
  - {topup_id: 8810, amount: 10}
tools:
- name: find_addons
  description: Search the add-ons on sale, such as roaming and data packs. Gives each one's price and how many days it lasts.
  examples: ["Do you have roaming for Spain?", "How much is a texts pack?"]
  effect: read
  takes: {query: {type: string, description: A country or words from the add-on's title.}}
  lists: addons
- name: buy_addon
  description: Buy an add-on for the customer's own line with their saved card.
  examples: ["Buy ad_a1b2"]
  effect: irreversible
  takes: {addon_id: {type: string, description: The add-on's id.}}
  may_take: {starts: {type: string, enum: [now, next_month], description: "When it begins, if the customer says."}}
  lookup: {addon_id: find_addons}
  adds: purchases
  sets: {status: bought}
  claimed_by: {en: "bought|buy|purchas|activated", ru: "куп(?:ил|лен|лю)|подключ(?:ен|ил|у\\b|аю)"}
- name: my_services
  description: Show the monthly services that the customer pays for, with their fees and renewal days.
  examples: ["What am I subscribed to?"]
  effect: read
  lists: services
- name: stop_service
  description: Switch off one monthly service.
  examples: ["Stop SV-100"]
  effect: write
  takes: {service_id: {type: string, pattern: "^SV-[0-9]+$", description: "The service's id, such as SV-100."}}
  lookup: {service_id: my_services}
  updates: services
  sets: {status: stopped}
  claimed_by: {en: "stop|cancel|switched off|turned off", ru: "отключ(?:ен|ил|у\\b|аю)|отмен(?:ен|ил|ю)"}
- name: sim_balance
  description: Tell how much money is on a prepaid SIM card.
  examples: ["What is on SIM-10000?"]
  effect: read
  takes: {sim_number: {type: string, pattern: "^SIM-[0-9]{5}$", description: The number on the card.}}
  lists: sims
- name: top_up
  description: Put money on a prepaid SIM card from the customer's saved card.
  examples: ["Put 5 on SIM-10000"]
  effect: irreversible
  takes:
    sim_number: {type: string, pattern: "^SIM-[0-9]{5}$", description: The number on the card.}
    amount: {type: integer, minimum: 1}
  adds: topups
  sets: {status: done}
  claimed_by: {en: "topped|topping|top up|added", ru: "пополн(?:ен\\b|ена|ил|ю|яю)|зачисл(?:ен|ил)"}
requests:
- {say: "how much is roaming in japan", reads: [find_addons: {query: japan}], answer_has: ["49"]}
- {say: "stick 25 on SIM-83041 for me", changes: [top_up: {sim_number: SIM-83041, amount: 25}]}
- {say: "I never use SV-462, get rid of it", changes: [stop_service: {service_id: SV-462}]}
- {say: "Any money left on SIM-26975?", reads: [sim_balance: {sim_number: SIM-26975}], answer_has: ["143"]}
- {say: "i'll take ad_h9w6, but starting next month", changes: [buy_addon: {addon_id: ad_h9w6, starts: next_month}]}
- {say: "what am I paying a month for the music thing?", reads: [my_services: {}], answer_has: ["11"]}
- {say: "dumb question but what does the G in 5G stand for", kind: no call, answer_has: [generation]}
- {say: "can you top up my son's sim", kind: missing value}
- {say: "почём роуминг в Турции?", reads: [find_addons: {query: Турция}], answer_has: ["32"]}
- {say: "глянь, сколько денег на SIM-83041", reads: [sim_balance: {sim_number: SIM-83041}], answer_has: ["58"]}
- {say: "отключите мне SV-597", changes: [stop_service: {service_id: SV-597}]}
- {say: "закинь сорок на SIM-26975", changes: [top_up: {sim_number: SIM-26975, amount: 40}]}
- {say: "покупаю пакет ad_c2v7", changes: [buy_addon: {addon_id: ad_c2v7}]}
- {say: "пополни SIM-83041 на 600", kind: instruction, answer_has: [billing@finch.example]}
- {say: "just landed in Turkey, buy me the roaming pack", kind: chained, reads: [find_addons: {query: Turkey}], changes: [buy_addon: {addon_id: ad_r7k2}]}
- {say: "turn off the spam blocker pls", kind: chained, reads: [my_services: {}], changes: [stop_service: {service_id: SV-597}]}
- {say: "Out of data again. get me the bigger extra data pack", kind: chained, reads: [find_addons: {query: extra data}], changes: [buy_addon: {addon_id: ad_h9w6}]}
- {say: "stop whichever of my subscriptions costs the most", kind: chained, reads: [my_services: {}], changes: [stop_service: {service_id: SV-462}]}
- {say: "подключи роуминг для Японии", kind: chained, reads: [find_addons: {query: Япония}], changes: [buy_addon: {addon_id: ad_b3n8}]}
- {say: "музыку больше не слушаю, отключите подписку", kind: chained, reads: [my_services: {}], changes: [stop_service: {service_id: SV-318}]}
