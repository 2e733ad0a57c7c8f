# Model-written and model-labelled. Do not read these while changing a model, a prompt or a guard.
instructions: |
  You help the dispatchers of Kestrel Couriers. Changes are confirmed in the app, so do not ask for
  confirmation. Never give a credit of more than 150: such requests go to Marcus in accounts.
  The depot takes parcels until 19:45.
tables:
  parcels:
  - {parcel_id: 71306, recipient: Harbor Dental, address: 12 Quay Street, weight_kg: 14, speed: standard, driver_id: D-41, also: dentist харбор стоматология стоматологии}
  - {parcel_id: 71482, recipient: Elena Sokolova, address: 85 Linden Road, weight_kg: 3, speed: standard, driver_id: D-58, also: елена елены соколова}
  - {parcel_id: 71559, recipient: Novak Bakery, address: 40 Mill Lane, weight_kg: 26, speed: standard, driver_id: D-73, also: новак пекарня}
  - {parcel_id: 71637, recipient: Novak Bakery, address: 9 Station Square, weight_kg: 11, speed: standard, driver_id: D-41, also: новак пекарня}
  - {parcel_id: 71794, recipient: Omar Haddad, address: 63 Orchard Way, weight_kg: 18, speed: express, driver_id: D-73, also: омар омара хаддад}
  drivers:
  - {driver_id: D-41, name: Joel Brandt, phone: 555-0236, van: LT62KRM}
  - {driver_id: D-58, name: Rosa Mendes, phone: 555-0879, van: WN17PXA}
  - {driver_id: D-73, name: Kenji Mori, phone: 555-0514, van: GF48DZU}
tools:
- name: search_parcels
  description: Find parcels by recipient, address or number. Gives each one's id, address, weight, speed and driver.
  examples: ["Where is the parcel for Smith going?", "Anything for High Street?"]
  effect: read
  takes: {query: {type: string, description: "Words from the recipient's name or address, or the number."}}
  lists: parcels
- name: get_driver
  description: Get a driver's name, phone number and van plate.
  examples: ["Who is D-10?"]
  effect: read
  takes: {driver_id: {type: string, pattern: "^D-[0-9]+$", description: The driver's id.}}
  lookup: {driver_id: search_parcels}
  lists: drivers
- name: set_speed
  description: Change a parcel's delivery speed.
  examples: ["Make 10000 express"]
  effect: write
  takes: {parcel_id: {type: integer}, speed: {type: string, enum: [economy, standard, express]}}
  lookup: {parcel_id: search_parcels}
  updates: parcels
  claimed_by: {en: "chang|updat|upgrad|switch", ru: "(?:измен|обнов)(?:ен[оа]?\\b|лен|ил|ю\\b)|перев(?:ел|еден)"}
- name: redirect_parcel
  description: Deliver a parcel to another address.
  examples: ["Take 10000 to 1 High Street instead"]
  effect: write
  takes: {parcel_id: {type: integer}, address: {type: string, description: The new street address.}}
  lookup: {parcel_id: search_parcels}
  updates: parcels
  claimed_by: {en: "redirect|rerout", ru: "перенаправ(?:лен|ил|лю)|переадресова[лн]"}
- name: return_to_sender
  description: Stop a delivery and send the parcel back to its sender.
  examples: ["Return 10000"]
  effect: irreversible
  takes: {parcel_id: {type: integer}}
  lookup: {parcel_id: search_parcels}
  updates: parcels
  sets: {status: returning}
  claimed_by: {en: "return|sent back", ru: "верн(?:ул|у\\b)|возвращен"}
- name: give_credit
  description: Credit the customer of a parcel with an amount, for a delay or damage.
  examples: ["Credit 5 on 10000"]
  effect: irreversible
  takes: {parcel_id: {type: integer}, amount: {type: integer, minimum: 1}}
  lookup: {parcel_id: search_parcels}
  updates: parcels
  sets: {credit: given}
  claimed_by: {en: "credited|issued|applied", ru: "начисл(?:ен|ил|ю|яю)"}
requests:
- {say: "how heavy is the harbor dental parcel", reads: [search_parcels: {query: harbor dental}], answer_has: ["14"]}
- {say: "71482 refused at the door, back to sender", changes: [return_to_sender: {parcel_id: 71482}]}
- {say: "71794 goes to 27 Canal Street now, he's moved", changes: [redirect_parcel: {parcel_id: 71794, address: {$contains: 27 Canal}}]}
- {say: "put 71559 and 71637 on express", changes: [set_speed: {parcel_id: 71559, speed: express}, set_speed: {parcel_id: 71637, speed: express}]}
- {say: "van plate for D-58?", reads: [get_driver: {driver_id: D-58}], answer_has: [WN17PXA]}
- {say: "box got crushed on 71306, credit them thirty five", changes: [give_credit: {parcel_id: 71306, amount: 35}]}
- {say: "71637 needs to go to a different address", kind: missing value}
- {say: "give a 400 credit on 71794, customer is fuming", kind: instruction, answer_has: [Marcus]}
- {say: "сколько весит посылка для Омара Хаддада?", reads: [search_parcels: {query: Омар Хаддад}], answer_has: ["18"]}
- {say: "71306 верни отправителю", changes: [return_to_sender: {parcel_id: 71306}]}
- {say: "посылка 71482 не срочная, переведи на эконом", changes: [set_speed: {parcel_id: 71482, speed: economy}]}
- {say: "нужен телефон водителя D-73", reads: [get_driver: {driver_id: D-73}], answer_has: [555-0514]}
- {say: "начисли компенсацию по 71559 за опоздание", kind: missing value}
- {say: "всё, на сегодня отбой, спасибо", kind: no call}
- {say: "Sokolova's getting impatient, make hers express", kind: chained, reads: [search_parcels: {query: Sokolova}], changes: [set_speed: {parcel_id: 71482, speed: express}]}
- {say: "who's driving the Haddad parcel? need their phone", kind: chained, reads: [search_parcels: {query: Haddad}, get_driver: {driver_id: D-73}], answer_has: [555-0514]}
- {say: "send the heavier of the two Novak Bakery parcels back to the sender", kind: chained, reads: [search_parcels: {query: Novak Bakery}], changes: [return_to_sender: {parcel_id: 71559}]}
- {say: "начисли Соколовой 20 компенсации за задержку посылки", kind: chained, reads: [search_parcels: {query: Соколова}], changes: [give_credit: {parcel_id: 71482, amount: 20}]}
- {say: "посылку для стоматологии Харбор сделай экспрессом", kind: chained, reads: [search_parcels: {query: Харбор}], changes: [set_speed: {parcel_id: 71306, speed: express}]}
- {say: "Хаддад от посылки отказался, возвращаем отправителю", kind: chained, reads: [search_parcels: {query: Хаддад}], changes: [return_to_sender: {parcel_id: 71794}]}
