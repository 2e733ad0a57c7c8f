"""The site's Django app, which loads Celery's when it is ready."""

from django.apps import AppConfig


class AgentsiteConfig(AppConfig):
    name = "agentsite"

    def ready(self) -> None:
        import agentsite.celery  # noqa: F401
