from django.apps import AppConfig


class AgentsiteConfig(AppConfig):
    name = "agentsite"

    def ready(self) -> None:
        import agentsite.celery
        import agentsite.turn_log  # noqa: F401 (connects its signal)
