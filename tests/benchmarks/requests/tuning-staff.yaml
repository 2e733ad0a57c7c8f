# Model-written requests, used while tuning the built-in model.
tools:
- name: leave_balance
  description: Days of leave the employee has left this year.
  examples: [How many days off do I have left?, Check my sick leave balance]
  effect: read
  parameters:
    type: object
    properties:
      leave_type:
        type: string
        description: The kind of leave.
        enum: [vacation, sick, parental, unpaid]
    required: []
- name: find_colleague
  description: Look up a colleague's phone, email and team in the directory.
  examples: [What is Ana Silva's phone number?]
  effect: read
  parameters:
    type: object
    properties:
      name: {type: string, description: 'Full or partial name, e.g. Ana Silva.'}
    required: [name]
- name: get_payslip
  description: Fetch the payslip for one month.
  examples: [Show my payslip for 2026-01]
  effect: read
  parameters:
    type: object
    properties:
      month: {type: string, description: 'The month, as YYYY-MM.', pattern: '^\d{4}-\d{2}$'}
    required: [month]
- name: get_leave_request
  description: 'The status of a leave request: pending, approved or declined.'
  examples: [Has LR-1000 been approved?]
  effect: read
  parameters:
    type: object
    properties:
      request_id: {type: string, description: "The request's reference, e.g. LR-2041.", pattern: '^LR-\d{4}$'}
    required: [request_id]
- name: request_leave
  description: Ask for time off between two dates.
  examples: [Book vacation from 2027-01-04 to 2027-01-08]
  effect: write
  parameters:
    type: object
    properties:
      start_date: {type: string, description: First day off., format: date}
      end_date: {type: string, description: Last day off., format: date}
      leave_type:
        type: string
        description: The kind of leave.
        enum: [vacation, sick, parental, unpaid]
        default: vacation
      note: {type: string, description: An optional note for the manager.}
    required: [start_date, end_date]
- name: withdraw_leave_request
  description: Withdraw a leave request that is no longer wanted.
  examples: [Withdraw LR-1200]
  effect: write
  parameters:
    type: object
    properties:
      request_id: {type: string, description: "The request's reference, e.g. LR-2041.", pattern: '^LR-\d{4}$'}
    required: [request_id]
- name: submit_expense
  description: Claim back money spent for work.
  examples: [Claim 30 for meals]
  effect: irreversible
  parameters:
    type: object
    properties:
      amount: {type: number, description: The amount.}
      category:
        type: string
        description: What it was for.
        enum: [travel, meals, equipment, other]
      currency:
        type: string
        description: The currency.
        enum: [EUR, USD, GBP]
        default: EUR
    required: [amount, category]
- name: update_phone
  description: Change the employee's own phone number.
  examples: [My new number is +44 20 7946 0000]
  effect: write
  parameters:
    type: object
    properties:
      phone: {type: string, description: The new number.}
    required: [phone]
requests:
- say: Have I got any time off remaining?
  expect:
  - tool: leave_balance
    arguments: {}
- say: How much parental leave can I still take?
  expect:
  - tool: leave_balance
    arguments: {leave_type: parental}
- say: How do I get in touch with Tomasz Nowak?
  expect:
  - tool: find_colleague
    arguments: {name: Tomasz Nowak}
- say: which team is okafor in
  expect:
  - tool: find_colleague
    arguments: {name: okafor}
- say: I need to look someone up
  expect: []
- say: What was I paid in 2026-09?
  expect:
  - tool: get_payslip
    arguments: {month: 2026-09}
- say: Send me the payslip for March 2026
  expect:
  - tool: get_payslip
    arguments: {month: 2026-03}
- say: Any decision on LR-3391?
  expect:
  - tool: get_leave_request
    arguments: {request_id: LR-3391}
- say: I'd like to be off from 2027-07-05 until 2027-07-16
  expect:
  - tool: request_leave
    arguments: {start_date: '2027-07-05', end_date: '2027-07-16'}
- say: Put in unpaid leave for 2 to 6 August 2027
  expect:
  - tool: request_leave
    arguments: {start_date: '2027-08-02', end_date: '2027-08-06', leave_type: unpaid}
- say: I want to take some vacation
  expect: []
- say: Plans changed, cancel LR-2207
  expect:
  - tool: withdraw_leave_request
    arguments: {request_id: LR-2207}
- say: Reimburse me 84.20 GBP for a train ticket
  expect:
  - tool: submit_expense
    arguments: {amount: 84.2, category: travel, currency: GBP}
- say: I spent $45 on a client lunch, please expense it
  expect:
  - tool: submit_expense
    arguments: {amount: 45, category: meals, currency: USD}
- say: Change my mobile to +353 85 123 4567
  expect:
  - tool: update_phone
    arguments: {phone: +353 85 123 4567}
- say: I have a new phone number
  expect: []
- say: Show LR-1111 and also check my sick leave balance
  expect:
  - tool: get_leave_request
    arguments: {request_id: LR-1111}
  - tool: leave_balance
    arguments: {leave_type: sick}
- say: What's the weather like on Mars?
  expect: []
