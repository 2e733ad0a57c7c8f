"""The pages on which a person connects an account of their own at a source."""
