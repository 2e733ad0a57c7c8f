"""The checks of one feature each. A module has `breaches(checker)` and `counts(checker)`."""
