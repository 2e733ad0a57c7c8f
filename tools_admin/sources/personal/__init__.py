"""Sources for which each person has a credential of their own."""
