"""`agentsite serve`: run the site, with its own worker unless there is Redis."""

import logging
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from agentsite.accounts import first_admin, password_links
from agentsite.demo import load, website
from agentsite.management.base import SiteCommand
from agentsite.server import run, shutdown, startup, storage_check
from agentsite.server.health import require_redis
from chat.providers import selection
from chat.runtime import site_url
from tools_admin.exceptions import CatalogError

logger = logging.getLogger(__name__)

EVERYWHERE = {"0.0.0.0", "::"}


class Command(SiteCommand):
    help = "Migrates and serves the site. Without REDIS_URL it runs the Celery worker too."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument("--demo", action="store_true", help="load and serve the demo shop")

    def handle(self, *, host: str, port: int, demo: bool, **_: Any) -> None:
        if not 0 <= port <= 65535:
            raise CommandError("A port is a number from 0 to 65535.")
        if settings.REDIS_URL:
            require_redis()
        storage_check.require_shared()
        startup.load_python_tools()
        if demo:
            load.load()
        host = host.strip("[]")
        name = "127.0.0.1" if host in EVERYWHERE else f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS.append(name)

        def on_listening(port: int) -> None:
            site_url.remember(f"http://{name}:{port}")
            if demo:
                self.open_storefront(port)
            if settings.AGENTSITE_LOG_FORMAT == "json":
                self.log_start(port)
            else:
                self.greet(host, demo)
            if not settings.REDIS_URL:
                run.start_worker()

        shutdown.exit_on_signals()
        run.serve(host, port, on_listening)

    def open_storefront(self, port: int) -> None:
        """The rest of the demo works without it, so a failure does not stop the site."""
        local = [f"http://{name}:{port}" for name in ["127.0.0.1", "localhost"]]
        try:
            website.serve_at([site_url.of_site(), *local])
        except CatalogError as error:
            logger.warning("The demo's storefront is not served: %s.", error)
        else:
            settings.SERVES_DEMO_SHOP = True

    def log_start(self, port: int) -> None:
        """Log the start with no password or sign-in link, since logs are kept and shared."""
        logger.info("Agentsite is running at %s and listens on port %d.", site_url.of_site(), port)
        if admin := first_admin.admin_without_password():
            logger.warning("No admin can sign in yet: `agentsite adduser %s` prints a link.", admin)

    def greet(self, host: str, demo: bool) -> None:
        if settings.SERVES_DEMO_SHOP:
            self.say("", f"The demo shop is at {site_url.of_site()}/shop/")
            self.say(f"  {load.SHOPPER}  password: {load.password_for(load.SHOPPER)}")
        self.say("", f"Agentsite is running at {site_url.of_site()}  (Ctrl-C stops it)")
        if host in EVERYWHERE and not settings.AGENTSITE_URL:
            self.say("To reach it from other machines, set AGENTSITE_URL to its address.")
        self.say(*self.how_to_sign_in(demo), *self.what_answers(), "")

    def how_to_sign_in(self, demo: bool) -> list[str]:
        lines = []
        if demo and (accounts := load.accounts()):
            lines += ["", "Demo accounts (use a private window for a second one):"]
            lines += [f"  {name:<15}password: {password}" for name, password in accounts.items()]
        if admin := first_admin.admin_without_password():
            lines += ["", f"To sign in as {admin}, set a password with this one-time link:"]
            # As a requested link, it spares the one that `adduser` may just have printed.
            lines += [f"  {password_links.password_link(admin, is_requested=True)}"]
        return lines

    def what_answers(self) -> list[str]:
        if settings.REDIS_URL:
            return ["", "Messages are answered by `agentsite worker`; start one or more."]
        if selection.named("").is_built_in:
            return [
                "",
                "No model is configured, so a small built-in one answers. It is for trying things",
                "out. Add a real one in the console, under Models, or set OPENAI_BASE_URL,",
                "OPENAI_API_KEY and OPENAI_MODEL.",
            ]
        return []
