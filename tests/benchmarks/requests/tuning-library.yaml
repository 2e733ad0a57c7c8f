# Model-written requests, used while tuning the built-in model.
tools:
- name: search_catalogue
  description: Search the library's books by title, author or subject. Returns up to ten matches.
  examples: [Do you have anything by Toni Morrison?, Find books about gardening]
  effect: read
  parameters:
    type: object
    properties:
      query: {type: string, description: 'A title, an author or a subject.'}
      format:
        type: string
        description: Only this kind of copy.
        enum: [print, ebook, audiobook]
    required: [query]
- name: my_loans
  description: List what the member has borrowed, with due dates.
  examples: [What do I have out?, When are my books due?]
  effect: read
  parameters:
    type: object
    properties:
      overdue_only: {type: boolean, description: Only loans past their due date., default: false}
    required: []
- name: get_fines
  description: Show how much the member owes in late fees.
  examples: [Do I have any fines?]
  effect: read
  parameters:
    type: object
    properties: {}
    required: []
- name: opening_hours
  description: Give the opening hours of one branch.
  examples: [When does Central open?]
  effect: read
  parameters:
    type: object
    properties:
      branch:
        type: string
        description: The branch.
        enum: [central, riverside, north_park]
    required: [branch]
- name: renew_loan
  description: Extend a loan so that it is due later.
  examples: [Renew L-1001, Extend L-77 by 2 weeks]
  effect: write
  parameters:
    type: object
    properties:
      loan_id: {type: string, description: "The loan's code, such as L-3021.", pattern: '^L-[0-9]+$'}
      weeks: {type: integer, description: Extra weeks., minimum: 1, maximum: 4, default: 3}
    required: [loan_id]
- name: place_hold
  description: Reserve a title to collect when a copy is free.
  examples: [Put Dune on hold at Central]
  effect: write
  parameters:
    type: object
    properties:
      title: {type: string, description: The book's title.}
      pickup_branch:
        type: string
        description: Where to collect it.
        enum: [central, riverside, north_park]
    required: [title]
- name: report_lost
  description: Declare a borrowed item lost. The member is charged for a replacement.
  examples: [I lost L-45]
  effect: irreversible
  parameters:
    type: object
    properties:
      loan_id: {type: string, description: "The loan's code, such as L-3021.", pattern: '^L-[0-9]+$'}
    required: [loan_id]
requests:
- say: Got any audiobooks by Terry Pratchett?
  expect:
  - tool: search_catalogue
    arguments: {query: Terry Pratchett, format: audiobook}
- say: I'm after something on medieval history
  expect:
  - tool: search_catalogue
    arguments: {query: medieval history}
- say: Which books am I currently borrowing?
  expect:
  - tool: my_loans
    arguments: {}
- say: Is anything of mine overdue?
  expect:
  - tool: my_loans
    arguments: {overdue_only: true}
- say: how much do i owe you
  expect:
  - tool: get_fines
    arguments: {}
- say: What time does North Park close on Saturdays?
  expect:
  - tool: opening_hours
    arguments: {branch: north_park}
- say: What are your opening times?
  expect: []
- say: I haven't finished L-2290, can I keep it a bit longer?
  expect:
  - tool: renew_loan
    arguments: {loan_id: L-2290}
- say: Renew L-8 and L-9 for one week
  expect:
  - tool: renew_loan
    arguments: {loan_id: L-8, weeks: 1}
  - tool: renew_loan
    arguments: {loan_id: L-9, weeks: 1}
- say: Could you renew my book?
  expect: []
- say: Reserve The Name of the Rose for me, I'll collect it at Riverside
  expect:
  - tool: place_hold
    arguments: {title: The Name of the Rose, pickup_branch: riverside}
- say: Please hold "Piranesi" for me
  expect:
  - tool: place_hold
    arguments: {title: Piranesi}
- say: I'd like to place a hold on a book
  expect: []
- say: I left L-512 on the train and can't find it
  expect:
  - tool: report_lost
    arguments: {loan_id: L-512}
- say: Tell me a joke
  expect: []
- say: Thank you, you've been very helpful
  expect: []
