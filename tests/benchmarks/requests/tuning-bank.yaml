# Model-written requests, used while tuning the built-in model.
tools:
- name: get_balance
  description: Tell how much money is in one account.
  examples: [What's my savings balance?]
  effect: read
  parameters:
    type: object
    properties:
      account:
        type: string
        description: Which account.
        enum: [checking, savings, holiday]
    required: [account]
- name: list_transactions
  description: List recent payments, optionally for one merchant or since a date.
  examples: [Show my latest transactions, What did I spend at Lidl?]
  effect: read
  parameters:
    type: object
    properties:
      merchant: {type: string, description: The shop or company paid.}
      since: {type: string, description: The first day to include., format: date}
      limit: {type: integer, description: How many to show., default: 10}
    required: []
- name: exchange_rate
  description: Give today's rate between two currencies.
  examples: [What is the rate from GBP to JPY?]
  effect: read
  parameters:
    type: object
    properties:
      base: {type: string, description: The currency to sell., pattern: '^[A-Z]{3}$'}
      quote: {type: string, description: The currency to buy., pattern: '^[A-Z]{3}$'}
    required: [base, quote]
- name: find_branch
  description: Find branches and their opening hours in a town.
  examples: [Is there a branch in Leeds?]
  effect: read
  parameters:
    type: object
    properties:
      city: {type: string, description: The town or city.}
    required: [city]
- name: transfer_money
  description: Move money between the customer's own accounts.
  examples: [Move 20 from checking to savings]
  effect: write
  parameters:
    type: object
    properties:
      from_account:
        type: string
        description: Where the money comes from.
        enum: [checking, savings, holiday]
      to_account:
        type: string
        description: Where it goes.
        enum: [checking, savings, holiday]
      amount: {type: number, description: How much.}
    required: [from_account, to_account, amount]
- name: freeze_card
  description: Block a card at once so that nobody can use it.
  examples: [Freeze the card ending 1234]
  effect: write
  parameters:
    type: object
    properties:
      last_four: {type: string, description: The card's last four digits., pattern: '^[0-9]{4}$'}
      reason:
        type: string
        description: Why.
        enum: [lost, stolen, suspicious_activity]
    required: [last_four]
- name: pay_bill
  description: Pay a company from the checking account.
  examples: [Pay 40 to Thames Water]
  effect: irreversible
  parameters:
    type: object
    properties:
      payee: {type: string, description: Who is paid.}
      amount: {type: number, description: How much.}
      reference: {type: string, description: The invoice reference.}
    required: [payee, amount]
requests:
- say: How much have I got left in checking?
  expect:
  - tool: get_balance
    arguments: {account: checking}
- say: What's my balance?
  expect: []
- say: Show the last five payments
  expect:
  - tool: list_transactions
    arguments: {limit: 5}
- say: Any charges from Netflix since 2026-03-01?
  expect:
  - tool: list_transactions
    arguments: {merchant: Netflix, since: '2026-03-01'}
- say: where has my money been going lately
  expect:
  - tool: list_transactions
    arguments: {}
- say: How many USD do I get for one EUR?
  expect:
  - tool: exchange_rate
    arguments: {base: EUR, quote: USD}
- say: When does your office in San Diego open?
  expect:
  - tool: find_branch
    arguments: {city: San Diego}
- say: Find branches in Bristol and Bath
  expect:
  - tool: find_branch
    arguments: {city: Bristol}
  - tool: find_branch
    arguments: {city: Bath}
- say: Put $250.50 into holiday from my savings
  expect:
  - tool: transfer_money
    arguments: {from_account: savings, to_account: holiday, amount: 250.5}
- say: Transfer some money from savings to checking
  expect: []
- say: Someone stole my wallet, block card 8841!
  expect:
  - tool: freeze_card
    arguments: {last_four: '8841', reason: stolen}
- say: Lock my card ending in 0042 please
  expect:
  - tool: freeze_card
    arguments: {last_four: '0042'}
- say: Send 1,200 to Acme Lettings
  expect:
  - tool: pay_bill
    arguments: {payee: Acme Lettings, amount: 1200}
- say: I want to pay a bill
  expect: []
- say: Cheers, that's all for today
  expect: []
- say: Order me a pizza
  expect: []
