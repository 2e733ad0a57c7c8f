"""`agentsite worker`: run a Celery worker."""

import logging
import threading
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from agentsite.management.base import SiteCommand
from agentsite.server import run, shutdown, startup, storage_check
from agentsite.server.health import require_redis

logger = logging.getLogger(__name__)


class Command(SiteCommand):
    help = "Runs a Celery worker, for use with REDIS_URL."

    def handle(self, **_: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("A worker needs REDIS_URL; without it, `serve` does the work.")
        require_redis()
        storage_check.require_shared()
        startup.load_python_tools()
        shutdown.exit_on_signals()
        run.start_worker()
        if settings.AGENTSITE_LOG_FORMAT == "json":
            logger.info("The worker is running.")
        else:
            self.say("The worker is running.  (Ctrl-C stops it)")
        threading.Event().wait()
