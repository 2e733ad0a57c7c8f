"""Language models behind one protocol: providers' APIs and the built-in model. No Django here."""
