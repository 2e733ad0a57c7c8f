"""Writing the built-in model's answers, without letting it invent facts."""
