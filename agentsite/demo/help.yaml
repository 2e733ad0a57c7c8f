# The shop's help pages, which are in help/. help_pages.py gives this tool to the agent.
sources:
  - {name: help, kind: documents}

tools:
  - name: search_help
    description: >-
      Searches the shop's help pages, in English and Russian, for the details of gifts, exchanges,
      couriers, lost parcels and repairs.


      Use it for a particular case that the short terms of get_shop_policy do not settle, and cite
      the passages as the result says. Not for the customer's own orders, or for products on sale.
    examples:
      - Can I return a gift without a receipt?
      - Do you deliver to other countries?
      - What happens if I miss the courier?
      - Does the warranty cover rust or wear?
      - Is return postage free?
      - How many days do I have for a return?
      - How soon is a repair done?
    untrusted: false  # The shop wrote every word of them.
    grants: ["group:Demo customers", "group:visitors"]
