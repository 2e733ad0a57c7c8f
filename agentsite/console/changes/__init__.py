"""Renaming, removing and exporting things in the catalog, which concerns every app."""
