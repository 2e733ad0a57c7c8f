from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ChatConfig(AppConfig):
    name = "chat"
    verbose_name = _("Chat")

    def ready(self) -> None:
        from chat.billing import embeddings
        from chat.notifications import customer_mail, mail, transport, webhooks, website_webhook
        from chat.scenarios.publish_gate import ScenarioGate
        from tools_admin.catalog import versions
        from tools_admin.search import embedder

        embedder.used.connect(embeddings.charge)
        versions.gate = ScenarioGate()
        transport.register(mail.StaffMail())
        transport.register(webhooks.StaffWebhook())
        transport.register(customer_mail.CustomerMail())
        transport.register(website_webhook.WebsiteWebhook())
