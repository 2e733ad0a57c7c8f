"""Files that scenarios are read from or written to: YAML, BFCL, JUnit and fine-tuning data."""
