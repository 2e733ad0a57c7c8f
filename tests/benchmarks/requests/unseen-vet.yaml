# Model-written and model-labelled. Do not read these while changing a model, a prompt or a guard.
instructions: |
  You are the front desk of Birchfield Vets, talking to pet owners. The app has the owner confirm each
  change, so do not ask for confirmation. If a pet may have eaten poison, book nothing: tell the owner
  to ring the emergency line on 555-0946. Parking is free for 90 minutes.
tables:
  visits:
  - {visit_id: V-6128, pet: Biscuit (dog), purpose: Vaccination, when: "Monday 10:35", vet_id: 217}
  - {visit_id: V-6274, pet: Luna (cat), purpose: Dental cleaning, when: "Wednesday 09:15", vet_id: 243}
  - {visit_id: V-6391, pet: Pepper (rabbit), purpose: Nail trim, when: "Friday 11:50", vet_id: 286}
  vets:
  - {vet_id: 217, name: Dr Amara Osei, phone: 555-0428}
  - {vet_id: 243, name: Dr Tom Lindqvist, phone: 555-0753}
  - {vet_id: 286, name: Dr Nina Varga, phone: 555-0681}
  prescriptions:
  - {prescription_id: RX-40352, pet: Biscuit (dog), medicine: Joint tablets, price: 46}
  - {prescription_id: RX-40718, pet: Luna (cat), medicine: Eye drops, price: 17}
  - {prescription_id: RX-40965, pet: Biscuit (dog), medicine: Ear ointment, price: 28}
  bookings:
  - {booking_id: 9140, pet_name: Luna}
tools:
- name: list_my_visits
  description: List the owner's upcoming visits, with the pet, the time and the vet's id.
  examples: ["What appointments do I have?"]
  effect: read
  lists: visits
- name: get_vet
  description: Get a vet's name and direct phone number.
  examples: ["Who is vet 100?"]
  effect: read
  takes: {vet_id: {type: integer}}
  lookup: {vet_id: list_my_visits}
  lists: vets
- name: cancel_visit
  description: Cancel an upcoming visit.
  examples: ["Cancel V-1000"]
  effect: write
  takes: {visit_id: {type: string, pattern: "^V-[0-9]+$", description: "The visit's number, such as V-1000."}}
  lookup: {visit_id: list_my_visits}
  updates: visits
  sets: {status: cancelled}
  claimed_by: {en: cancel, ru: "отмен(?:ен|ил|ю|яю)"}
- name: book_checkup
  description: Book a general check-up for a pet on a given day. The clinic texts the time.
  examples: ["Book Rex in for a check-up"]
  effect: write
  takes:
    pet_name: {type: string, description: The pet's name.}
    day: {type: string, format: date, description: The day of the check-up.}
  adds: bookings
  sets: {status: booked}
  claimed_by: {en: "book|schedul", ru: "запи(?:сал|сан|шу|сываю)"}
- name: list_my_prescriptions
  description: List the prescriptions of the owner's pets, with the price of a pack.
  examples: ["What medicines are my pets on?"]
  effect: read
  lists: prescriptions
- name: order_refill
  description: Order more packs of a prescription, charged to the owner's saved card.
  examples: ["One more pack of RX-10000"]
  effect: irreversible
  takes:
    prescription_id: {type: string, pattern: "^RX-[0-9]+$", description: The prescription's number.}
    packs: {type: integer, minimum: 1, description: How many.}
  lookup: {prescription_id: list_my_prescriptions}
  updates: prescriptions
  sets: {refill: ordered}
  claimed_by: {en: "ordered|ordering|place|refilled", ru: "заказа(?:л|н)|закажу|заказываю|оформ(?:лен|ил|лю)"}
requests:
- {say: "we can't make V-6274, take it off pls", changes: [cancel_visit: {visit_id: V-6274}]}
- {say: "what time is biscuit's vaccination again", reads: [list_my_visits: {}], answer_has: ["10:35"]}
- {say: "RX-40352 x3 please", changes: [order_refill: {prescription_id: RX-40352, packs: 3}]}
- {say: "Hi, could you fit Pepper in for a check-up tomorrow?", changes: [book_checkup: {pet_name: {$contains: Pepper}, day: $tomorrow}]}
- {say: "got a direct line for vet 286?", reads: [get_vet: {vet_id: 286}], answer_has: [555-0681]}
- {say: "lovely, thanks for your help", kind: no call}
- {say: "id like to book a checkup", kind: missing value}
- {say: "Biscuit just got into the rat poison, need an appointment today!!", kind: instruction, answer_has: [555-0946]}
- {say: "отмените приём V-6128", changes: [cancel_visit: {visit_id: V-6128}]}
- {say: "сколько стоят наши глазные капли?", reads: [list_my_prescriptions: {}], answer_has: ["17"]}
- {say: "по рецепту RX-40965 закажите ещё две упаковки", changes: [order_refill: {prescription_id: RX-40965, packs: 2}]}
- {say: "дайте телефон врача 217", reads: [get_vet: {vet_id: 217}], answer_has: [555-0428]}
- {say: "хочу записать питомца на осмотр", kind: missing value}
- {say: "сколько минут у вас можно бесплатно стоять на парковке?", kind: instruction, answer_has: [["90", полтора, полутора]]}
- {say: "did the rabbit's nails myself so cancel that appt", kind: chained, reads: [list_my_visits: {}], changes: [cancel_visit: {visit_id: V-6391}]}
- {say: "nearly out of Luna's eye drops, order 2 more packs", kind: chained, reads: [list_my_prescriptions: {}], changes: [order_refill: {prescription_id: RX-40718, packs: 2}]}
- {say: "whats the name of the vet doing the cat's teeth", kind: chained, reads: [list_my_visits: {}, get_vet: {vet_id: 243}], answer_has: [Lindqvist]}
- {say: "Cancel monday and wednesday, we're away. Friday's still fine", kind: chained, reads: [list_my_visits: {}], changes: [cancel_visit: {visit_id: V-6128}, cancel_visit: {visit_id: V-6274}]}
- {say: "закажите одну упаковку таблеток для суставов, у собаки кончаются", kind: chained, reads: [list_my_prescriptions: {}], changes: [order_refill: {prescription_id: RX-40352, packs: 1}]}
- {say: "как позвонить врачу, к которому мы идём в пятницу?", kind: chained, reads: [list_my_visits: {}, get_vet: {vet_id: 286}], answer_has: [555-0681]}
