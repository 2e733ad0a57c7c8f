"""The console's forms for models, rules and scenarios."""
