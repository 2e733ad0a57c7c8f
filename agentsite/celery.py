from celery import Celery

app = Celery("agentsite", include=["chat.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
