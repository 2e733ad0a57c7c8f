from django.apps import AppConfig


class MessengersConfig(AppConfig):
    name = "agentsite.messengers"

    def ready(self) -> None:
        import agentsite.messengers.signals  # noqa: F401 (connects them)
        from agentsite.messengers.registry import SERVICES
        from agentsite.messengers.transport import Messenger
        from chat.notifications import transport

        for service in SERVICES.values():
            transport.register(Messenger(service))
