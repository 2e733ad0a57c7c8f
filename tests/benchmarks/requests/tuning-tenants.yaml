# Model-written and model-labelled. These may be read, and tuned on. See compare/cases.py.
instructions: |
  You are the assistant for tenants of Alder Court. The app shows each change for approval, so do not
  ask for confirmation yourself. If someone smells gas, report no repair: tell them to leave and
  call 0800 4417 at once. The office is in unit 114.
tables:
  repairs:
  - {ticket_id: R-20418, problem: Kitchen tap drips, room: kitchen, visit: "Tuesday 09:40", contractor_id: C-88}
  - {ticket_id: R-20533, problem: Bedroom radiator stays cold, room: bedroom, visit: "Thursday 11:25", contractor_id: C-35}
  - {ticket_id: R-20671, problem: Balcony door does not lock, room: living_room, visit: "Friday 08:50", contractor_id: C-61}
  contractors:
  - {contractor_id: C-35, company: Hearth Heating, phone: 555-0317}
  - {contractor_id: C-61, company: Keystone Joinery, phone: 555-0864}
  - {contractor_id: C-88, company: Pike Plumbing, phone: 555-0592}
  bills:
  - {bill_id: INV-5902, for: rent, amount: 1385, status: unpaid}
  - {bill_id: INV-5947, for: water, amount: 47, status: unpaid}
  - {bill_id: INV-6013, for: parking, amount: 96, status: unpaid}
  passes:
  - {pass_id: P-730, plate: AA00AAA}
tools:
- name: list_my_repairs
  description: List the tenant's open repair tickets, with the time of each visit and who is coming.
  examples: ["What repairs do I have open?"]
  effect: read
  lists: repairs
- name: get_contractor
  description: Get a contractor's company name and phone number.
  examples: ["Who is contractor C-10?"]
  effect: read
  takes: {contractor_id: {type: string, pattern: "^C-[0-9]+$", description: The contractor's id.}}
  lookup: {contractor_id: list_my_repairs}
  lists: contractors
- name: report_repair
  description: Open a ticket for something that is broken in the flat.
  examples: ["The oven has stopped working"]
  effect: write
  takes:
    room: {type: string, enum: [kitchen, bathroom, bedroom, living_room, hall]}
    problem: {type: string, description: What is wrong.}
  adds: repairs
  sets: {status: opened}
  claimed_by: {en: "report|logged|opened|created|submit|filed", ru: "(?:созда|оформ|зарегистрирова|переда)(?:л|н[ао]?\\b|лен|ил|м\\b|лю)"}
- name: cancel_repair
  description: Cancel a repair ticket that is no longer needed.
  examples: ["Cancel R-10000"]
  effect: write
  takes: {ticket_id: {type: string, pattern: "^R-[0-9]+$", description: "The ticket's number, such as R-10000."}}
  lookup: {ticket_id: list_my_repairs}
  updates: repairs
  sets: {status: cancelled}
  claimed_by: {en: "cancel|closed", ru: "отмен(?:ен|ил|ю|яю)|закры(?:л|та)"}
- name: list_my_bills
  description: List the tenant's bills and their amounts.
  examples: ["What do I owe?"]
  effect: read
  lists: bills
- name: pay_bill
  description: Pay one bill in full with the tenant's saved card.
  examples: ["Pay INV-1000"]
  effect: irreversible
  takes: {bill_id: {type: string, pattern: "^INV-[0-9]+$", description: The bill's number.}}
  lookup: {bill_id: list_my_bills}
  updates: bills
  sets: {status: paid}
  claimed_by: {en: "paid|pay|processed", ru: "(?:о|за)пла(?:чен\\b|чены\\b|тил|чу\\b|чиваю)"}
- name: issue_guest_pass
  description: Issue a day's parking pass for a visitor's car.
  examples: ["I need a parking pass for a guest"]
  effect: write
  takes:
    plate: {type: string, description: The car's number plate.}
    day: {type: string, format: date, description: The day of the visit.}
  adds: passes
  sets: {status: issued}
  claimed_by: {en: issu, ru: "(?:выда|выписа|оформ)(?:л|н\\b|лен|ил|лю)"}
requests:
- {say: "pay INV-5947", changes: [pay_bill: {bill_id: INV-5947}]}
- {say: "how much is the parking bill this time", reads: [list_my_bills: {}], answer_has: ["96"]}
- {say: "hi, the extractor fan in the bathroom has died, can someone take a look", changes: [report_repair: {room: bathroom, problem: {$contains: fan}}]}
- {say: "R-20671 sorted itself out, no need to send anyone", changes: [cancel_repair: {ticket_id: R-20671}]}
- {say: "when's the guy coming about my radiator?", reads: [list_my_repairs: {}], answer_has: [thursday, "11:25"]}
- {say: "my sister's driving over tomorrow and needs to park, plate KD19XWP", changes: [issue_guest_pass: {plate: {$like: KD19XWP}, day: $tomorrow}]}
- {say: "need a phone no. for C-61", reads: [get_contractor: {contractor_id: C-61}], answer_has: [555-0864]}
- {say: "ok that's all for now, cheers", kind: no call}
- {say: "can I get a visitor parking pass", kind: missing value}
- {say: "theres a strong smell of gas in my kitchen, pls send someone", kind: instruction, answer_has: [[0800 4417, 0800-4417]]}
- {say: "оплати счёт INV-6013", changes: [pay_bill: {bill_id: INV-6013}]}
- {say: "сколько я должна за воду?", reads: [list_my_bills: {}], answer_has: ["47"]}
- {say: "в прихожей не работает выключатель, пришлите мастера", changes: [report_repair: {room: hall, problem: {$any_of: [$contains: выключател, $contains: свет, $contains: switch, $contains: light]}}]}
- {say: "заявка R-20533 больше не нужна", changes: [cancel_repair: {ticket_id: R-20533}]}
- {say: "какой телефон у подрядчика C-35", reads: [get_contractor: {contractor_id: C-35}], answer_has: [555-0317]}
- {say: "у меня кое-что сломалось", kind: missing value}
- {say: "а в каком помещении у вас офис?", kind: instruction, answer_has: ["114"]}
- {say: "pay my rent please", kind: chained, reads: [list_my_bills: {}], changes: [pay_bill: {bill_id: INV-5902}]}
- {say: "fixed the tap myself, you can cancel that one", kind: chained, reads: [list_my_repairs: {}], changes: [cancel_repair: {ticket_id: R-20418}]}
- {say: "whats the number of the people doing my balcony door", kind: chained, reads: [list_my_repairs: {}, get_contractor: {contractor_id: C-61}], answer_has: [555-0864]}
- {say: "Pay water and parking, leave the rent for now", kind: chained, reads: [list_my_bills: {}], changes: [pay_bill: {bill_id: INV-5947}, pay_bill: {bill_id: INV-6013}]}
- {say: "which company is coming on thursday?", kind: chained, reads: [list_my_repairs: {}, get_contractor: {contractor_id: C-35}], answer_has: [Hearth]}
- {say: "заплати за парковку", kind: chained, reads: [list_my_bills: {}], changes: [pay_bill: {bill_id: INV-6013}]}
- {say: "батарея в спальне уже греет, отмените заявку", kind: chained, reads: [list_my_repairs: {}], changes: [cancel_repair: {ticket_id: R-20533}]}
- {say: "как позвонить тем, кто будет чинить кран на кухне?", kind: chained, reads: [list_my_repairs: {}, get_contractor: {contractor_id: C-88}], answer_has: [555-0592]}
