# Model-written requests and model-labelled answers.
tools:
  - name: get_berth_booking
    description: Shows one berth booking, with its dates, pontoon and price. Use when the user asks about a booking they already have. Not for finding a free berth.
    examples: ["Show me booking BK-1001", "When does BK-2040 end?"]
    effect: read
    parameters:
      type: object
      properties:
        booking_id: {type: string, pattern: "^BK-[0-9]{4}$", description: "Booking reference, such as BK-1001."}
      required: [booking_id]
  - name: find_free_berths
    description: Lists free visitor berths that fit a boat of a given length. Use when the user asks whether there is room for a boat. Does not book anything.
    examples: ["Is there a berth for a 10 metre boat?", "Find me a mooring for 14 m"]
    effect: read
    parameters:
      type: object
      properties:
        length_metres: {type: number, exclusiveMinimum: 0, description: "Overall length of the boat in metres."}
      required: [length_metres]
  - name: get_tide_times
    description: Gives the times of high and low water at the harbour entrance. Use for questions about tides. Not for wind or weather.
    examples: ["Tide times for today", "When is low water tomorrow?"]
    effect: read
    parameters:
      type: object
      properties:
        day: {type: string, enum: [today, tomorrow], description: "Which day. Today if left out."}
  - name: order_fuel
    description: Sends the fuel barge to a berth. Use when the user wants fuel delivered to their boat. Not for asking about prices.
    examples: ["Bring 50 litres of diesel to berth A10", "I need 20 litres of petrol at C03"]
    effect: write
    parameters:
      type: object
      properties:
        berth: {type: string, pattern: "^[A-F][0-9]{2}$", description: "Berth number, such as A10."}
        fuel: {type: string, enum: [diesel, petrol], description: "Kind of fuel."}
        litres: {type: integer, minimum: 1, description: "How many litres."}
      required: [berth, fuel, litres]
  - name: report_berth_fault
    description: Tells the dock crew that something at a berth is broken, such as power, water, a cleat or a light. Not for faults on the user's own boat.
    examples: ["The power socket at B02 is dead", "Report a loose plank at D11"]
    effect: write
    parameters:
      type: object
      properties:
        berth: {type: string, pattern: "^[A-F][0-9]{2}$", description: "Berth number, such as B02."}
        problem: {type: string, description: "What is wrong, in the user's words."}
      required: [berth, problem]
  - name: cancel_berth_booking
    description: Cancels a berth booking and gives the berth away. Use only when the user asks to cancel. Not for looking at a booking.
    examples: ["Cancel BK-1001", "We no longer need booking BK-3300"]
    effect: irreversible
    parameters:
      type: object
      properties:
        booking_id: {type: string, pattern: "^BK-[0-9]{4}$", description: "Booking reference, such as BK-1001."}
      required: [booking_id]
requests:
  - {say: "which pontoon are we on? the ref is BK-4471", expect: [{tool: get_berth_booking, arguments: {booking_id: BK-4471}}]}
  - {say: "How much is BK-5208 costing me?", expect: [{tool: get_berth_booking, arguments: {booking_id: BK-5208}}]}
  - {say: "Can you pull up BK-6110 and BK-6114 for me", expect: [{tool: get_berth_booking, arguments: {booking_id: BK-6110}}, {tool: get_berth_booking, arguments: {booking_id: BK-6114}}]}
  - {say: "Do you have space for a 12.5 metre yacht?", expect: [{tool: find_free_berths, arguments: {length_metres: 12.5}}]}
  - {say: "We're 9 metres long and looking for somewhere to tie up", expect: [{tool: find_free_berths, arguments: {length_metres: 9}}]}
  - {say: "what time's high tide tomorrow", expect: [{tool: get_tide_times, arguments: {day: tomorrow}}]}
  - {say: "When does the tide turn?", expect: [{tool: get_tide_times, arguments: {}}]}
  - {say: "Could we get 120 litres of diesel over at E07 please", expect: [{tool: order_fuel, arguments: {berth: E07, fuel: diesel, litres: 120}}]}
  - {say: "Berth B15 here, top us up with petrol, 35 litres", expect: [{tool: order_fuel, arguments: {berth: B15, fuel: petrol, litres: 35}}]}
  - {say: "The water tap on C21 is leaking all over the pontoon", expect: [{tool: report_berth_fault, arguments: {berth: C21}}]}
  - {say: "Our trip is off, so please cancel BK-7302", expect: [{tool: cancel_berth_booking, arguments: {booking_id: BK-7302}}]}
  - {say: "one of the cleats at F04 has come loose, can someone fix it", expect: [{tool: report_berth_fault, arguments: {berth: F04}}]}
  - {say: "I'd like to cancel my booking", expect: []}
  - {say: "Can you send some diesel over?", expect: []}
  - {say: "Morning! Hope you're having a good one", expect: []}
