"""The chat on a company's own website: its people, their sessions, and the widget."""
