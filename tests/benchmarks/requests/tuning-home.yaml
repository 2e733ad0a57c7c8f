# Model-written requests, used while tuning the built-in model.
tools:
- name: read_temperature
  description: Read the current temperature and humidity in a room.
  examples: [How warm is the kitchen?]
  effect: read
  parameters:
    type: object
    properties:
      room:
        type: string
        description: The room.
        enum: [kitchen, living_room, bedroom, garage]
    required: [room]
- name: energy_usage
  description: Report the electricity used over a period.
  examples: [How much power did we use today?]
  effect: read
  parameters:
    type: object
    properties:
      period:
        type: string
        description: The period.
        enum: [day, week, month]
        default: day
    required: []
- name: get_shopping_list
  description: Read out the shopping list.
  examples: [What's on the shopping list?]
  effect: read
  parameters:
    type: object
    properties: {}
    required: []
- name: set_lights
  description: Switch a room's lights on or off, or dim them.
  examples: [Turn on the garage lights, Bedroom lights off]
  effect: write
  parameters:
    type: object
    properties:
      room:
        type: string
        description: The room.
        enum: [kitchen, living_room, bedroom, garage]
      state:
        type: string
        description: On or off.
        enum: [on, off]
      brightness: {type: integer, description: Percent of full brightness.}
    required: [room, state]
- name: set_thermostat
  description: Set the temperature that the heating aims for.
  examples: [Set the heating to 19]
  effect: write
  parameters:
    type: object
    properties:
      degrees: {type: number, description: Degrees Celsius.}
    required: [degrees]
- name: add_to_shopping_list
  description: Add things to buy to the shopping list.
  examples: [Add rice to the list]
  effect: write
  parameters:
    type: object
    properties:
      items:
        type: array
        items: {type: string}
        description: What to buy.
    required: [items]
- name: play_music
  description: Play a song, album or artist.
  examples: [Play some jazz]
  effect: write
  parameters:
    type: object
    properties:
      query: {type: string, description: What to play.}
      room:
        type: string
        description: The room.
        enum: [kitchen, living_room, bedroom, garage]
    required: [query]
- name: send_message
  description: Send a text message to a member of the family.
  examples: [Text Mum that I'm home]
  effect: irreversible
  parameters:
    type: object
    properties:
      recipient: {type: string, description: Who gets it.}
      text: {type: string, description: What it says.}
    required: [recipient, text]
requests:
- say: Is it cold in the garage?
  expect:
  - tool: read_temperature
    arguments: {room: garage}
- say: What's the temperature in the bedroom and the kitchen?
  expect:
  - tool: read_temperature
    arguments: {room: bedroom}
  - tool: read_temperature
    arguments: {room: kitchen}
- say: Show electricity consumption for this month
  expect:
  - tool: energy_usage
    arguments: {period: month}
- say: what do we need from the supermarket
  expect:
  - tool: get_shopping_list
    arguments: {}
- say: Switch off the lamps in the living room
  expect:
  - tool: set_lights
    arguments: {room: living_room, state: off}
- say: Kitchen lights on at 40%
  expect:
  - tool: set_lights
    arguments: {room: kitchen, state: on, brightness: 40}
- say: Turn the lights off
  expect: []
- say: Make it 21.5 degrees in here
  expect:
  - tool: set_thermostat
    arguments: {degrees: 21.5}
- say: Can you change the thermostat?
  expect: []
- say: Put milk, eggs and olive oil on the shopping list
  expect:
  - tool: add_to_shopping_list
    arguments:
      items: [milk, eggs, olive oil]
- say: I want to hear Miles Davis in the kitchen
  expect:
  - tool: play_music
    arguments: {query: Miles Davis, room: kitchen}
- say: Play Abbey Road
  expect:
  - tool: play_music
    arguments: {query: Abbey Road}
- say: Message Sam saying dinner is ready
  expect:
  - tool: send_message
    arguments: {recipient: Sam, text: dinner is ready}
- say: Send a text to Grandma
  expect: []
- say: hey, how's it going?
  expect: []
- say: What is 12 times 12?
  expect: []
