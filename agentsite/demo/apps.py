"""The demo's Django app."""

from django.apps import AppConfig


class DemoConfig(AppConfig):
    name = "agentsite.demo"
