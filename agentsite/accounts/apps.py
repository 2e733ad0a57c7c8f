from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "agentsite.accounts"

    def ready(self) -> None:
        import agentsite.accounts.signals  # noqa: F401 (connects them)
