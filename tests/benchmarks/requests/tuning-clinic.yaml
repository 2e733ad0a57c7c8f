# Model-written requests, used while tuning the built-in model.
tools:
- name: find_slots
  description: Finds free appointment slots for a kind of care. Use it before booking. Not for 
    existing appointments.
  examples: [When is the next free physio slot?, Any dentist appointments on 2027-02-02?]
  effect: read
  parameters:
    type: object
    properties:
      specialty:
        type: string
        description: The kind of care.
        enum: [general_practice, dentist, physiotherapy, dermatology]
      date: {type: string, description: Only this day., format: date}
      doctor: {type: string, description: Only this doctor's surname.}
    required: [specialty]
- name: list_appointments
  description: Lists the patient's appointments.
  examples: [What appointments do I have?]
  effect: read
  parameters:
    type: object
    properties:
      when:
        type: string
        description: Which ones.
        enum: [upcoming, past]
        default: upcoming
    required: []
- name: get_test_result
  description: Gets the result of a laboratory test.
  examples: [Is LAB-1 back?]
  effect: read
  parameters:
    type: object
    properties:
      test_id: {type: string, description: The test's code., pattern: '^LAB-[0-9]+$'}
    required: [test_id]
- name: drug_information
  description: Explains what a medicine is for, its dose and its side effects.
  examples: [What is aspirin used for?]
  effect: read
  parameters:
    type: object
    properties:
      medicine: {type: string, description: The medicine's name.}
    required: [medicine]
- name: reschedule_appointment
  description: Moves an appointment to another day.
  examples: [Move APT-10000 to 2027-03-01]
  effect: write
  parameters:
    type: object
    properties:
      appointment_id: {type: string, description: 'Appointment reference, like APT-48213.', pattern: '^APT-[0-9]{5}$'}
      new_date: {type: string, description: The new day., format: date}
      time: {type: string, description: '24-hour time, HH:MM.'}
    required: [appointment_id, new_date]
- name: cancel_appointment
  description: Cancels an appointment.
  examples: [Cancel APT-10000]
  effect: write
  parameters:
    type: object
    properties:
      appointment_id: {type: string, description: 'Appointment reference, like APT-48213.', pattern: '^APT-[0-9]{5}$'}
      notify_doctor: {type: boolean, description: Whether to tell the doctor., default: false}
    required: [appointment_id]
- name: refill_prescription
  description: Orders more of a repeat medicine from a pharmacy.
  examples: [Refill my insulin]
  effect: irreversible
  parameters:
    type: object
    properties:
      medicine: {type: string, description: The medicine's name.}
      days:
        type: integer
        description: Days of supply.
        enum: [30, 60, 90]
        default: 30
      delivery: {type: boolean, description: Deliver it to the patient's home., default: false}
    required: [medicine]
requests:
- say: My tooth is killing me, when can someone see me?
  expect:
  - tool: find_slots
    arguments: {specialty: dentist}
- say: Does Dr Hassan have any dermatology openings on 9 February 2027?
  expect:
  - tool: find_slots
    arguments: {specialty: dermatology, doctor: Hassan, date: '2027-02-09'}
- say: remind me when I'm due in next
  expect:
  - tool: list_appointments
    arguments: {}
- say: Show me my past visits
  expect:
  - tool: list_appointments
    arguments: {when: past}
- say: Did my bloods come back? The code is LAB-7741.
  expect:
  - tool: get_test_result
    arguments: {test_id: LAB-7741}
- say: Are my results in yet?
  expect: []
- say: Can ibuprofen make you drowsy?
  expect:
  - tool: drug_information
    arguments: {medicine: ibuprofen}
- say: I have a question about a medication
  expect: []
- say: I can't make APT-48213, could we do 2027-04-12 at 9am instead?
  expect:
  - tool: reschedule_appointment
    arguments: {appointment_id: APT-48213, new_date: '2027-04-12', time: 09:00}
- say: APT-20991 needs to be moved
  expect: []
- say: Scrap APT-30017, I'm feeling better
  expect:
  - tool: cancel_appointment
    arguments: {appointment_id: APT-30017}
- say: I'm running out of metformin, can I get a 90 day supply delivered?
  expect:
  - tool: refill_prescription
    arguments: {medicine: metformin, days: 90, delivery: true}
- say: I need a refill
  expect: []
- say: Book me a flight to Madrid
  expect: []
- say: Delete my account
  expect: []
