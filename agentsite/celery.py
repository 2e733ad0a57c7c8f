"""The Celery app, configured from Django's settings."""

import os

from celery import Celery

# Django's checks would load every page's code into a worker, which serves none.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
app = Celery("agentsite", include=["chat.tasks", "agentsite.documents.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
