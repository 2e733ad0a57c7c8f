"""A real Gitea on loopback, with an administrator, alice, bob, and alice's private repository.

Import the fixture `gitea` into a test module. One server serves the whole test process.
"""

import atexit
import getpass
import re
import shutil
import socket
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest

from tests.support import needs

PASSWORD = "correct-horse-9"
PRIVATE = "alice/diary"
SETTINGS = """
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = MEMORY
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
INVALIDATE_REFRESH_TOKENS = true
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[i18n]
LANGS = en-US
NAMES = English
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, program):
        self.folder = Path(tempfile.mkdtemp(prefix="gitea-"))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.api_url = f"{self.url}/api/v1"
        settings = self.folder / "app.ini"
        settings.write_text(SETTINGS.format(user=getpass.getuser(), folder=self.folder, port=port))
        self.command = [program, "--config", settings, "--work-path", self.folder]
        self.http = httpx2.Client(timeout=60)
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen([*self.command, "web"], stdout=log, stderr=log)
        atexit.register(self.stop)
        self.wait_until_ready()
        self.fill()

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.http.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def wait_until_ready(self):
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return self.http.get(f"{self.api_url}/version").raise_for_status()
            except httpx2.HTTPError:
                time.sleep(0.05)
        pytest.fail(f"Gitea did not start: {(self.folder / 'log').read_text()[-2000:]}")

    def fill(self):
        admin = f"--admin --username root --email root@example.com --password {PASSWORD}"
        create = [*self.command, "admin", "user", "create", *admin.split()]
        subprocess.run([*create, "--must-change-password=false"], check=True, capture_output=True)
        for name in ("alice", "bob"):
            person = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
            self.api("root", "POST", "/admin/users", person | {"must_change_password": False})
        self.api("alice", "POST", "/user/repos", {"name": "diary", "private": True})
        self.api("alice", "POST", f"/repos/{PRIVATE}/issues", {"title": "Plans"})

    def api(self, user, method, path, body=None):
        """Ask as root, alice or bob."""
        answer = self.http.request(method, self.api_url + path, json=body, auth=(user, PASSWORD))
        return answer.raise_for_status().json() if answer.content else None

    def token_of(self, user):
        asked = {"name": f"token-{time.monotonic_ns()}", "scopes": ["all"]}
        return self.api(user, "POST", f"/users/{user}/tokens", asked)["sha1"]

    def document(self):
        """Its own OpenAPI document."""
        return self.http.get(f"{self.url}/swagger.v1.json").json()

    def application(self, redirect_uri):
        """Register an OAuth application, and return a source's `auth` for it."""
        asked = {"name": "Agentsite", "redirect_uris": [redirect_uri], "confidential_client": True}
        made = self.api("root", "POST", "/user/applications/oauth2", asked)
        return {
            "type": "oauth2_user",
            "authorize_url": f"{self.url}/login/oauth/authorize",
            "token_url": f"{self.url}/login/oauth/access_token",
            "client_id": made["client_id"],
            "client_secret": made["client_secret"],
        }

    def authorize(self, user, address, *, granted=True):
        """Sign in, answer the consent page, and return the query to go back with."""
        with httpx2.Client(base_url=self.url, timeout=60) as browser:
            form = hidden_fields(browser.get("/user/login"))
            browser.post("/user/login", data=form | {"user_name": user, "password": PASSWORD})
            page = browser.get(address)
            if not page.is_redirect:
                form = hidden_fields(page.raise_for_status()) | {"granted": str(granted).lower()}
                page = browser.post("/login/oauth/grant", data=form)
        return dict(parse_qsl(urlsplit(page.headers["Location"]).query))


def hidden_fields(page):
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text))


@cache
def started():
    return Gitea(shutil.which("gitea") or needs.missing("needs Gitea: put gitea on PATH"))


@pytest.fixture
def gitea():
    return started()
