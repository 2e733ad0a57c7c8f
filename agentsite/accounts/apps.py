from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured


class AccountsConfig(AppConfig):
    name = "agentsite.accounts"

    def ready(self) -> None:
        import agentsite.accounts.signals  # noqa: F401 (connects them)
        from tools_admin.access.roles import ROLES

        for name in settings.AGENTSITE_OIDC.default_groups if settings.AGENTSITE_OIDC else []:
            if name in ROLES:
                raise ImproperlyConfigured(
                    f"AGENTSITE_OIDC_DEFAULT_GROUPS cannot give everyone the role {name}."
                )
