"""The chat's pages and buttons, and the console's for approvals, models, rules and spending."""
