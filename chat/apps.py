from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ChatConfig(AppConfig):
    name = "chat"
    verbose_name = _("Chat")

    def ready(self) -> None:
        from chat.scenarios.gate import ScenarioGate
        from tools_admin import versions

        versions.gate = ScenarioGate()
