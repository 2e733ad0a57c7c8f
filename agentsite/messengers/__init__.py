"""Staff are told, and decide, in Slack and Telegram. Each has a folder, and the rest is shared."""
