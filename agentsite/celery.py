"""The Celery app, configured from Django's settings."""

from celery import Celery

app = Celery("agentsite", include=["chat.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
