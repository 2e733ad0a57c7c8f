"""The console's menu, and the strings of its theme that need translating."""
