# Model-written requests, used while tuning the built-in model.
tools:
- name: get_ticket
  description: Show the status, owner and latest note of one support ticket.
  examples: [What is the status of INC-204?, Any news on ticket INC-17?]
  effect: read
  parameters:
    type: object
    properties:
      ticket_id: {type: string, description: "The ticket's number, such as INC-204.", pattern: '^INC-[0-9]+$'}
    required: [ticket_id]
- name: list_tickets
  description: List the user's support tickets, newest first.
  examples: [Show my tickets, Which of my tickets are still open?]
  effect: read
  parameters:
    type: object
    properties:
      status:
        type: string
        description: Only tickets in this state.
        enum: [open, pending, closed]
    required: []
- name: search_articles
  description: Search the help articles for instructions. Use it for how-to questions.
  examples: [How do I set up the printer?, Find a guide on shared calendars]
  effect: read
  parameters:
    type: object
    properties:
      query: {type: string, description: Words to search for.}
    required: [query]
- name: create_ticket
  description: Report a new problem to the IT team.
  examples: ['My screen flickers, please open a ticket', Report that the wifi is down]
  effect: write
  parameters:
    type: object
    properties:
      summary: {type: string, description: The problem in a few words.}
      priority:
        type: string
        description: How urgent it is.
        enum: [low, normal, urgent]
        default: normal
    required: [summary]
- name: close_ticket
  description: Close a ticket that needs no more work.
  examples: [Close INC-33, INC-8 is fixed now]
  effect: write
  parameters:
    type: object
    properties:
      ticket_id: {type: string, description: "The ticket's number, such as INC-204.", pattern: '^INC-[0-9]+$'}
    required: [ticket_id]
- name: assign_ticket
  description: Hand a ticket to a colleague.
  examples: [Assign INC-5 to Maria]
  effect: write
  parameters:
    type: object
    properties:
      ticket_id: {type: string, description: "The ticket's number, such as INC-204.", pattern: '^INC-[0-9]+$'}
      assignee: {type: string, description: The colleague's name.}
    required: [ticket_id, assignee]
- name: reset_password
  description: Reset an account's password and send a link to choose a new one.
  examples: [Reset the password for bo@example.com]
  effect: irreversible
  parameters:
    type: object
    properties:
      email: {type: string, description: The account's address., format: email}
    required: [email]
requests:
- say: Has anyone looked at INC-4410 yet?
  expect:
  - tool: get_ticket
    arguments: {ticket_id: INC-4410}
- say: check inc-12 and INC-13 for me
  expect:
  - tool: get_ticket
    arguments: {ticket_id: INC-12}
  - tool: get_ticket
    arguments: {ticket_id: INC-13}
- say: Was INC-77 closed?
  expect:
  - tool: get_ticket
    arguments: {ticket_id: INC-77}
- say: What have I raised with you so far?
  expect:
  - tool: list_tickets
    arguments: {}
- say: list the closed ones
  expect:
  - tool: list_tickets
    arguments: {status: closed}
- say: Is there any documentation about two-factor authentication?
  expect:
  - tool: search_articles
    arguments: {query: two-factor authentication}
- say: Look up VPN in the knowledge base
  expect:
  - tool: search_articles
    arguments: {query: VPN}
- say: 'Log an urgent ticket: laptop will not boot'
  expect:
  - tool: create_ticket
    arguments: {summary: laptop will not boot, priority: urgent}
- say: I need to open a ticket
  expect: []
- say: You can mark INC-901 as resolved, it works again
  expect:
  - tool: close_ticket
    arguments: {ticket_id: INC-901}
- say: Please close my ticket
  expect: []
- say: Give INC-52 to Priya Nair
  expect:
  - tool: assign_ticket
    arguments: {ticket_id: INC-52, assignee: Priya Nair}
- say: Can you reassign INC-52?
  expect: []
- say: jo.lee@corp.example is locked out and forgot her password
  expect:
  - tool: reset_password
    arguments: {email: jo.lee@corp.example}
- say: Good morning!
  expect: []
- say: Who won the world cup in 2018?
  expect: []
