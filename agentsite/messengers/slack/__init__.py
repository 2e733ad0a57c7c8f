"""Slack: `api` is what the site sends, and `endpoint` what it receives."""
