# Model-written requests and model-labelled answers.
tools:
  - name: get_case_status
    description: Says what stage a dental lab case has reached and when it will be delivered. Use for questions about one case. Does not change the case.
    examples: ["Where is case DL-10001?", "Is DL-20450 ready?"]
    effect: read
    parameters:
      type: object
      properties:
        case_id: {type: string, pattern: "^DL-[0-9]{5}$", description: "Case number, such as DL-10001."}
      required: [case_id]
  - name: list_open_cases
    description: Lists all the practice's cases that the lab is still working on. Use when the user wants an overview and names no case.
    examples: ["List my open cases", "What work do we have with you?"]
    effect: read
    parameters: {type: object, properties: {}}
  - name: get_material_price
    description: Gives the price of one crown in a given material. Use for price questions. Not for invoices already issued.
    examples: ["Price of a zirconia crown", "What does gold cost?"]
    effect: read
    parameters:
      type: object
      properties:
        material: {type: string, enum: [zirconia, porcelain, gold, composite], description: "What the crown is made of."}
      required: [material]
  - name: change_shade
    description: Changes the tooth shade of a case that is still being made. Use when the user wants a different shade or colour. Not for other instructions.
    examples: ["Change DL-10001 to shade A2", "DL-30112 should be B1"]
    effect: write
    parameters:
      type: object
      properties:
        case_id: {type: string, pattern: "^DL-[0-9]{5}$", description: "Case number, such as DL-10001."}
        shade: {type: string, enum: [A1, A2, A3, B1, B2, C1], description: "The new shade."}
      required: [case_id, shade]
  - name: add_technician_note
    description: Passes a note or instruction to the technician working on a case. Not for changing the shade or cancelling.
    examples: ["Tell the technician on DL-10001 to keep the contacts light", "Add a note to DL-22001: patient grinds at night"]
    effect: write
    parameters:
      type: object
      properties:
        case_id: {type: string, pattern: "^DL-[0-9]{5}$", description: "Case number, such as DL-10001."}
        note: {type: string, description: "The note, in the user's words."}
      required: [case_id, note]
  - name: book_courier_pickup
    description: Books the lab's courier to collect boxes of impressions from the practice. Not for asking when finished work arrives.
    examples: ["Collect 2 boxes in the morning", "Book an afternoon pickup for 1 box"]
    effect: write
    parameters:
      type: object
      properties:
        boxes: {type: integer, minimum: 1, description: "How many boxes to collect."}
        slot: {type: string, enum: [morning, afternoon], description: "When the courier should come."}
      required: [boxes, slot]
  - name: cancel_case
    description: Stops work on a case and discards what has been made. Use only when the user asks to cancel or stop a case.
    examples: ["Cancel case DL-10001", "Stop work on DL-41000"]
    effect: irreversible
    parameters:
      type: object
      properties:
        case_id: {type: string, pattern: "^DL-[0-9]{5}$", description: "Case number, such as DL-10001."}
      required: [case_id]
requests:
  - {say: "Any news on DL-58213? The patient is in on Friday", expect: [{tool: get_case_status, arguments: {case_id: DL-58213}}]}
  - {say: "when will we get DL-47790 back", expect: [{tool: get_case_status, arguments: {case_id: DL-47790}}]}
  - {say: "How far along are DL-60021 and DL-60035?", expect: [{tool: get_case_status, arguments: {case_id: DL-60021}}, {tool: get_case_status, arguments: {case_id: DL-60035}}]}
  - {say: "Give me a rundown of everything you're still making for us", expect: [{tool: list_open_cases, arguments: {}}]}
  - {say: "How much do you charge for a porcelain crown?", expect: [{tool: get_material_price, arguments: {material: porcelain}}]}
  - {say: "what would one in composite set us back", expect: [{tool: get_material_price, arguments: {material: composite}}]}
  - {say: "We got the colour wrong on DL-51877, please make it A3", expect: [{tool: change_shade, arguments: {case_id: DL-51877, shade: A3}}]}
  - {say: "switch the shade to B2 for DL-39004", expect: [{tool: change_shade, arguments: {case_id: DL-39004, shade: B2}}]}
  - {say: "Let whoever is doing DL-72650 know that the patient has a nickel allergy", expect: [{tool: add_technician_note, arguments: {case_id: DL-72650}}]}
  - {say: "We have 4 boxes of impressions ready, can your driver come this afternoon?", expect: [{tool: book_courier_pickup, arguments: {boxes: 4, slot: afternoon}}]}
  - {say: "need a morning collection, 3 boxes", expect: [{tool: book_courier_pickup, arguments: {boxes: 3, slot: morning}}]}
  - {say: "The patient has decided against the bridge. Please cancel DL-66148.", expect: [{tool: cancel_case, arguments: {case_id: DL-66148}}]}
  - {say: "Can you change the shade on DL-80412?", expect: []}
  - {say: "Is my patient's crown finished yet? I'll have to dig out the case number", expect: []}
  - {say: "Who won the football last night?", expect: []}
