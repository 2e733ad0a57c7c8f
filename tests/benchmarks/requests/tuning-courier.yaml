# Model-written requests, used while tuning the built-in model.
tools:
- name: track_parcel
  description: Where a parcel is and when it should arrive.
  examples: [Track AB123456]
  effect: read
  parameters:
    type: object
    properties:
      tracking_number: {type: string, description: 'Tracking number, two letters and six digits.', 
          pattern: '^[A-Z]{2}\d{6}$'}
    required: [tracking_number]
- name: quote_price
  description: The price of sending a parcel to a country.
  examples: [How much is 2 kg to Spain?]
  effect: read
  parameters:
    type: object
    properties:
      country: {type: string, description: Destination country.}
      weight_kg: {type: number, description: Weight in kilograms.}
      service:
        type: string
        description: Speed.
        enum: [economy, standard, express]
        default: standard
    required: [country, weight_kg]
- name: find_dropoff
  description: Drop-off points near a ZIP code.
  examples: [Where can I drop off near 10001?]
  effect: read
  parameters:
    type: object
    properties:
      zip_code: {type: string, description: Five digits., pattern: '^\d{5}$'}
      radius_miles: {type: integer, description: How far to look., default: 5}
    required: [zip_code]
- name: schedule_pickup
  description: Have a driver collect parcels from an address.
  examples: [Collect from 1 Main St on 2027-01-05]
  effect: write
  parameters:
    type: object
    properties:
      address: {type: string, description: Street address.}
      date: {type: string, description: The day., format: date}
      parcels: {type: integer, description: How many parcels., default: 1}
    required: [address, date]
- name: add_delivery_note
  description: Leave an instruction for the driver.
  examples: [Tell the driver of AB123456 to ring twice]
  effect: write
  parameters:
    type: object
    properties:
      tracking_number: {type: string, description: 'Tracking number, two letters and six digits.', 
          pattern: '^[A-Z]{2}\d{6}$'}
      note: {type: string, description: The instruction.}
    required: [tracking_number, note]
- name: rate_delivery
  description: Rate a finished delivery.
  examples: [Give AB123456 4 stars]
  effect: write
  parameters:
    type: object
    properties:
      tracking_number: {type: string, description: 'Tracking number, two letters and six digits.', 
          pattern: '^[A-Z]{2}\d{6}$'}
      stars: {type: integer, description: 1 to 5., minimum: 1, maximum: 5}
      comment: {type: string, description: Optional remarks.}
    required: [tracking_number, stars]
- name: file_claim
  description: Claim compensation for a lost or damaged parcel.
  examples: ['AB123456 arrived crushed, I want to claim 50']
  effect: irreversible
  parameters:
    type: object
    properties:
      tracking_number: {type: string, description: 'Tracking number, two letters and six digits.', 
          pattern: '^[A-Z]{2}\d{6}$'}
      problem:
        type: string
        description: What went wrong.
        enum: [lost, damaged, late]
      value: {type: number, description: The amount claimed.}
    required: [tracking_number, problem, value]
requests:
- say: Hi there, still waiting on ZX990214, any idea where it's got to?
  expect:
  - tool: track_parcel
    arguments: {tracking_number: ZX990214}
- say: status of QQ100200, QQ100201 and QQ100202
  expect:
  - tool: track_parcel
    arguments: {tracking_number: QQ100200}
  - tool: track_parcel
    arguments: {tracking_number: QQ100201}
  - tool: track_parcel
    arguments: {tracking_number: QQ100202}
- say: Where's my package?
  expect: []
- say: What would it cost to ship 3.5kg to New Zealand by express?
  expect:
  - tool: quote_price
    arguments: {country: New Zealand, weight_kg: 3.5, service: express}
- say: What do you charge for a 10 kilo box?
  expect: []
- say: Nearest place to hand in a parcel? I'm in 94110
  expect:
  - tool: find_dropoff
    arguments: {zip_code: '94110'}
- say: drop-off points within 2 miles of 60614
  expect:
  - tool: find_dropoff
    arguments: {zip_code: '60614', radius_miles: 2}
- say: Please pick up 3 parcels from 88 Harbor Road on January 12, 2027
  expect:
  - tool: schedule_pickup
    arguments: {address: 88 Harbor Road, date: '2027-01-12', parcels: 3}
- say: Can a driver come by on 2027-01-12?
  expect: []
- say: 'For MN445566, add a note: leave it behind the blue bin'
  expect:
  - tool: add_delivery_note
    arguments: {tracking_number: MN445566, note: leave it behind the blue bin}
- say: Five stars for KL778899!
  expect:
  - tool: rate_delivery
    arguments: {tracking_number: KL778899, stars: 5}
- say: TT505050 never turned up and it was worth $120. I want compensation.
  expect:
  - tool: file_claim
    arguments: {tracking_number: TT505050, problem: lost, value: 120}
- say: Write me a poem about autumn
  expect: []
- say: I want to apply for a job
  expect: []
