# Model-written and model-labelled. These may be read, and tuned on. See compare/cases.py.
instructions: |
  You help the members of Ironwood Gym. The app has the member confirm each change, so do not ask
  for confirmation yourself. Never freeze a membership for more than 8 weeks: for longer, tell the
  member to call the desk on 555-0172. The gym is open from 06:00 to 23:00.
tables:
  classes:
  - {class_id: CL-381, title: Morning yoga, day: Monday, time: "07:30", trainer_id: 42, places_left: 6, also: йога утренняя понедельник}
  - {class_id: CL-407, title: Spinning, day: Tuesday, time: "19:15", trainer_id: 57, places_left: 11, also: сайкл спиннинг вело вторник bike}
  - {class_id: CL-452, title: Boxing basics, day: Thursday, time: "18:45", trainer_id: 63, places_left: 4, also: бокс боксу четверг}
  - {class_id: CL-519, title: Evening yoga, day: Friday, time: "20:10", trainer_id: 42, places_left: 9, also: йога йогу вечерняя пятница}
  - {class_id: CL-566, title: Aqua aerobics, day: Saturday, time: "10:20", trainer_id: 57, places_left: 13, also: аквааэробика суббота water}
  - {class_id: CL-590, title: Pilates, day: Wednesday, time: "12:40", trainer_id: 63, places_left: 17, also: пилатес среда}
  trainers:
  - {trainer_id: 42, name: Mira Oakes, phone: 555-0148, price_per_hour: 65}
  - {trainer_id: 57, name: Tom Verne, phone: 555-0193, price_per_hour: 48}
  - {trainer_id: 63, name: Dana Kroll, phone: 555-0126, price_per_hour: 72}
  bookings:
  - {booking_id: BK-7714, title: Morning yoga, day: Monday, time: "07:30", class_id: CL-381}
  - {booking_id: BK-7790, title: Boxing basics, day: Thursday, time: "18:45", class_id: CL-452}
  - {booking_id: BK-7852, title: Aqua aerobics, day: Saturday, time: "10:20", class_id: CL-566}
  freezes:
  - {freeze_id: FR-210, weeks: 1}
tools:
- name: search_classes
  description: Find classes in the timetable by name or day, with their times, trainers and free places.
  examples: ["When is the zumba class?", "What's on on Sunday?"]
  effect: read
  takes: {query: {type: string, description: A class's name or a day of the week.}}
  lists: classes
- name: get_trainer
  description: Get a trainer's name, phone and price for a personal session.
  examples: ["Tell me about trainer 12"]
  effect: read
  takes: {trainer_id: {type: integer, description: The trainer's id.}}
  lookup: {trainer_id: search_classes}
  lists: trainers
- name: list_my_bookings
  description: List the classes that the member has booked.
  examples: ["What have I booked?"]
  effect: read
  lists: bookings
- name: book_class
  description: Book a place in a class.
  examples: ["Book CL-100 for me"]
  effect: write
  takes: {class_id: {type: string, pattern: "^CL-[0-9]+$", description: "The class's id, such as CL-100."}}
  may_take: {guests: {type: integer, minimum: 0, maximum: 3, description: How many guests come too.}}
  lookup: {class_id: search_classes}
  adds: bookings
  sets: {status: booked}
  claimed_by: {en: "reserved|book(?:ed)? (?:you|a|the|it)|sign", ru: "записал|запишу|записываю|забронир(?:овал|овано|ую)"}
- name: cancel_booking
  description: Cancel one of the member's bookings.
  examples: ["Cancel BK-1000"]
  effect: write
  takes: {booking_id: {type: string, pattern: "^BK-[0-9]+$", description: The booking's id.}}
  lookup: {booking_id: list_my_bookings}
  updates: bookings
  sets: {status: cancelled}
  claimed_by: {en: cancel, ru: "отмен(?:ен|ил|ю|яю)"}
- name: freeze_membership
  description: Pause the membership for some weeks.
  examples: ["Pause my membership for a week"]
  effect: irreversible
  takes:
    weeks: {type: integer, minimum: 1, description: For how many weeks.}
    reason: {type: string, enum: [travel, illness, other]}
  may_take: {start: {type: string, format: date, description: The first day. Today if left out.}}
  adds: freezes
  sets: {status: frozen}
  claimed_by: {en: "froze|freez|paus", ru: "заморо(?:жен|зил|жу)|приостанов(?:лен|ил|лю)"}
requests:
- {say: what time is spinning, reads: [search_classes: {query: spinning}], answer_has: [["19:15", "7:15"]]}
- {say: "Cancel BK-7790 pls, can't make it", changes: [cancel_booking: {booking_id: BK-7790}]}
- {say: "put me down for CL-407, bringing 2 friends", changes: [book_class: {class_id: CL-407, guests: 2}]}
- {say: "remind me what I'm signed up for?", reads: [list_my_bookings: {}], answer_has: [yoga, boxing, aqua]}
- {say: how much does trainer 63 charge, reads: [get_trainer: {trainer_id: 63}], answer_has: ["72"]}
- {say: "I broke my wrist :( need to pause my membership for six weeks", changes: [freeze_membership: {weeks: 6, reason: {$any_of: [illness, other]}}]}
- {say: "off to Spain tomorrow, freeze my card for 2 weeks starting then", changes: [freeze_membership: {weeks: 2, reason: travel, start: $tomorrow}]}
- {say: drop BK-7714 and BK-7852, changes: [cancel_booking: {booking_id: BK-7714}, cancel_booking: {booking_id: BK-7852}]}
- {say: "great, thanks a lot!", kind: no call}
- {say: "I'd like to freeze my membership", kind: missing value}
- {say: "Going abroad for work, freeze me for 20 weeks", kind: instruction, answer_has: [555-0172]}
- {say: "how late are you open?", kind: instruction, answer_has: [["23:00", "11 pm", "11:00 pm", 11pm]]}
- {say: "во сколько пилатес?", reads: [search_classes: {query: пилатес}], answer_has: ["12:40"]}
- {say: отмените BK-7714 пожалуйста, changes: [cancel_booking: {booking_id: BK-7714}]}
- {say: Запиши на CL-590, changes: [book_class: {class_id: CL-590, guests: {$any_of: [0], $optional: true}}]}
- {say: "заболел, заморозьте абонемент на три недели", changes: [freeze_membership: {weeks: 3, reason: illness}]}
- {say: дай телефон тренера 57, reads: [get_trainer: {trainer_id: 57}], answer_has: [555-0193]}
- {say: "Привет! Ты кто?", kind: no call}
- {say: отмени одну мою запись, kind: missing value}
- {say: "уезжаю надолго, заморозь на 12 недель", kind: instruction, answer_has: [555-0172]}
- {say: cancel my boxing class, kind: chained, reads: [list_my_bookings: {}], changes: [cancel_booking: {booking_id: BK-7790}]}
- {say: "I won't make it on Saturday, take me off", kind: chained, reads: [list_my_bookings: {}], changes: [cancel_booking: {booking_id: BK-7852}]}
- {say: sign me up for pilates, kind: chained, reads: [search_classes: {query: pilates}], changes: [book_class: {class_id: CL-590}]}
- {say: "can you book the friday yoga for me plus one guest", kind: chained, reads: [search_classes: {query: yoga}], changes: [book_class: {class_id: CL-519, guests: 1}]}
- {say: "who teaches spinning, and what's their number?", kind: chained, reads: [search_classes: {query: spinning}, get_trainer: {trainer_id: 57}], answer_has: [Verne, 555-0193]}
- {say: what would an hour with the boxing coach cost me, kind: chained, reads: [search_classes: {query: boxing}, get_trainer: {trainer_id: 63}], answer_has: ["72"]}
- say: "swap my monday yoga for spinning"
  kind: chained
  reads: [list_my_bookings: {}, search_classes: {query: spinning}]
  changes: [cancel_booking: {booking_id: BK-7714}, book_class: {class_id: CL-407}]
- {say: "на йогу не приду, отмени", kind: chained, reads: [list_my_bookings: {}], changes: [cancel_booking: {booking_id: BK-7714}]}
- {say: запишите меня на сайкл во вторник, kind: chained, reads: [search_classes: {query: сайкл}], changes: [book_class: {class_id: CL-407}]}
- {say: "сколько стоит персоналка у тренера по пилатесу?", kind: chained, reads: [search_classes: {query: пилатес}, get_trainer: {trainer_id: 63}], answer_has: ["72"]}
- {say: убери мою запись на четверг, kind: chained, reads: [list_my_bookings: {}], changes: [cancel_booking: {booking_id: BK-7790}]}
