from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ToolsAdminConfig(AppConfig):
    name = "tools_admin"
    verbose_name = _("Catalog")
