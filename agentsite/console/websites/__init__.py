"""The console's pages for websites."""
