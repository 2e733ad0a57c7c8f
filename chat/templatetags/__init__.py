"""Template tags and filters of the chat, the dashboard and the spending pages."""
