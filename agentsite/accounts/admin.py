"""allauth's tables stay out of the console, where edits to them would miss the audit log."""

from django.apps import apps
from django.contrib import admin

for model in apps.get_models():
    if model.__module__.startswith("allauth.") and admin.site.is_registered(model):
        admin.site.unregister(model)
