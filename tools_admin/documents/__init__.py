"""The documents of a source: taking them in, indexing them and removing them."""
