"""A whole site under load and faults, compared with a tool server's ledger. See docs/faults.md."""
