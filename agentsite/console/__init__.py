"""The console's menu, its pages for websites, and its theme's untranslated strings."""
