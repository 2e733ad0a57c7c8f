# Model-written requests, used while tuning the built-in model.
tools:
- name: search_rooms
  description: Find free rooms in a city for some nights.
  examples: [Any rooms in Porto on 2027-02-01?, I need somewhere to stay in Oslo]
  effect: read
  parameters:
    type: object
    properties:
      city: {type: string, description: Where to stay.}
      check_in: {type: string, description: The day of arrival., format: date}
      nights: {type: integer, description: How many nights.}
      guests: {type: integer, description: How many people.}
      pets: {type: boolean, description: Only rooms that allow pets., default: false}
    required: [city]
- name: get_booking
  description: Show the dates, room and price of a booking.
  examples: [Show booking 311]
  effect: read
  parameters:
    type: object
    properties:
      booking_id: {type: integer, description: The booking's number.}
    required: [booking_id]
- name: get_house_rules
  description: Explain the hotel's rules on one topic.
  examples: [When is check-out?, Can I smoke on the balcony?]
  effect: read
  parameters:
    type: object
    properties:
      topic:
        type: string
        description: The subject.
        enum: [check_in, cancellation, parking, smoking, children]
    required: [topic]
- name: get_weather
  description: Give the forecast for a city.
  examples: []
  effect: read
  parameters:
    type: object
    properties:
      city: {type: string, description: The city.}
      units:
        type: string
        description: The temperature scale.
        enum: [celsius, fahrenheit]
        default: celsius
    required: [city]
- name: reserve_table
  description: Reserve a table in the hotel restaurant.
  examples: [A table for 2 on 2027-01-09 at 20:00]
  effect: write
  parameters:
    type: object
    properties:
      date: {type: string, description: 'The day, as YYYY-MM-DD.'}
      time: {type: string, description: The time., pattern: '^[0-2][0-9]:[0-5][0-9]$'}
      party_size: {type: integer, description: How many people.}
    required: [date, time, party_size]
- name: request_item
  description: Have housekeeping bring something to a room.
  examples: [Bring a kettle to room 12]
  effect: write
  parameters:
    type: object
    properties:
      room: {type: integer, description: The room number.}
      item: {type: string, description: What to bring.}
      quantity: {type: integer, description: How many., default: 1}
    required: [room, item]
- name: cancel_booking
  description: Cancel a booking and release its room.
  examples: [Cancel booking 77]
  effect: irreversible
  parameters:
    type: object
    properties:
      booking_id: {type: integer, description: The booking's number.}
      reason: {type: string, description: "Why, in the guest's words."}
    required: [booking_id]
requests:
- say: Looking for a hotel in New York for 3 nights, 2 adults
  expect:
  - tool: search_rooms
    arguments: {city: New York, nights: 3, guests: 2}
- say: Do you have anything in Vienna from 14 March 2027 where pets are welcome?
  expect:
  - tool: search_rooms
    arguments: {city: Vienna, check_in: '2027-03-14', pets: true}
- say: I'd like to find a room
  expect: []
- say: 'What did I pay for reservation #5521?'
  expect:
  - tool: get_booking
    arguments: {booking_id: 5521}
- say: Pull up bookings 18 and 19
  expect:
  - tool: get_booking
    arguments: {booking_id: 18}
  - tool: get_booking
    arguments: {booking_id: 19}
- say: What happens if I cancel late?
  expect:
  - tool: get_house_rules
    arguments: {topic: cancellation}
- say: Where can I leave my car?
  expect:
  - tool: get_house_rules
    arguments: {topic: parking}
- say: Will it rain in Lisbon?
  expect:
  - tool: get_weather
    arguments: {city: Lisbon}
- say: how hot is it in cairo, in fahrenheit
  expect:
  - tool: get_weather
    arguments: {city: cairo, units: fahrenheit}
- say: Dinner for four on June 3rd, 2027 at 7:30pm please
  expect:
  - tool: reserve_table
    arguments: {date: '2027-06-03', time: 19:30, party_size: 4}
- say: Book me a table for two
  expect: []
- say: Could we get 3 towels in room 408?
  expect:
  - tool: request_item
    arguments: {room: 408, item: towels, quantity: 3}
- say: We're not coming after all, drop booking 9034
  expect:
  - tool: cancel_booking
    arguments: {booking_id: 9034}
- say: Cancel booking 61 because my flight was moved
  expect:
  - tool: cancel_booking
    arguments: {booking_id: 61, reason: my flight was moved}
- say: Are you a real person?
  expect: []
- say: Check booking 40 and tell me the weather in Rome
  expect:
  - tool: get_booking
    arguments: {booking_id: 40}
  - tool: get_weather
    arguments: {city: Rome}
