"""The console's menu, its pages for websites and clients, and its theme's untranslated strings."""
