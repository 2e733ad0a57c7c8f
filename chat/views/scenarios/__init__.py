"""The console's pages for editing, importing and running scenarios."""
