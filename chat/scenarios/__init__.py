"""Scenarios: test conversations that run with no real tool, and gate the publishing of drafts."""
