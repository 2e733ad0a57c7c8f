"""The console's home page: alerts and charts."""
