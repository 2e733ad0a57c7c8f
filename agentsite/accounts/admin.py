"""allauth's tables stay out of the console, where edits to them would miss the audit log."""

from django.contrib import admin

for model in list(admin.site._registry):
    if model.__module__.startswith("allauth."):
        admin.site.unregister(model)
