"""Finding the values of a tool's arguments in the user's message."""
