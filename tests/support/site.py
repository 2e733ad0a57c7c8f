"""The real thing: `agentsite serve`, and workers if there is a Redis, as separate processes."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg
import redis
from filelock import FileLock

from tests.support import needs
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
AGENTSITE = Path(sys.executable).with_name("agentsite")
ONE_PROCESS, SEVERAL = "one process", "postgresql and redis"
# A site whose first command is one of these is given a copy of a migrated, empty database.
BEGINNINGS = {"serve", "worker", "adduser", "catalog", "openapi", "mcp", "scenarios"}
QUICK_PASSWORDS = {
    "DJANGO_SETTINGS_MODULE": "tests.support.quick_passwords",
    "PYTHONPATH": str(ROOT),
}
MIGRATE = "from agentsite.server import schema; schema.migrate()"


@cache
def schema_name():
    """It changes with any migration, and with the versions of the libraries."""
    files = [*ROOT.glob("[a-z]*/migrations/*.py"), *ROOT.glob("agentsite/*/migrations/*.py")]
    texts = [file.read_bytes() for file in [*sorted(files), ROOT / "constraints.txt"]]
    return f"agentsite_schema_{hashlib.sha256(b''.join(texts)).hexdigest()[:16]}"


class Site:
    def __init__(self, folder, model_url, setup=ONE_PROCESS, **variables):
        self.folder = folder
        self.data = folder / "data"
        self.processes, self.cookies = [], {}
        self.port = 0
        self.database = None
        # For a test of migrating, which otherwise takes longer than most tests.
        self.migrates_itself = False
        ours = ("AGENTSITE_", "DJANGO_", "DATABASE_URL", "PYTHONDONTWRITEBYTECODE")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= {"AGENTSITE_DATA_DIR": str(self.data), **variables}
        if model_url:
            self.env |= {"OPENAI_BASE_URL": model_url, "OPENAI_MODEL": "scripted"}
        if setup == SEVERAL:
            self.use_services()

    def use_services(self):
        self.postgres = needs.variable("AGENTSITE_TEST_DATABASE_URL", "a PostgreSQL server")
        redis_url = needs.variable("AGENTSITE_TEST_REDIS_URL", "a Redis server")
        # Tests that run side by side must not take each other's tasks.
        redis_url += "/" + os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")
        self.database = f"agentsite_{uuid.uuid4().hex}"
        with psycopg.connect(self.postgres, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {self.database}")
        with redis.from_url(redis_url) as client:
            client.delete("agentsite")
        own = urlsplit(self.postgres)._replace(path=f"/{self.database}").geturl()
        self.env |= {"DATABASE_URL": own, "REDIS_URL": redis_url}

    def skip_migrating(self, command):
        is_wanted = command in BEGINNINGS and not self.migrates_itself
        self.migrates_itself = True
        if (
            not is_wanted
            or self.data.exists()
            or ("DATABASE_URL" in self.env) != bool(self.database)
        ):
            return
        folder = Path(sys.prefix) / schema_name()
        with FileLock(f"{folder}.lock"):
            (self.copy_postgresql if self.database else self.copy_sqlite)(folder)

    def copy_sqlite(self, folder):
        if not folder.exists():
            new = Site(self.folder / "schema", None)
            new.folder.mkdir()
            new.python(MIGRATE)
            shutil.move(new.data, folder)
        self.data.mkdir(mode=0o700, parents=True)
        shutil.copy(folder / "db.sqlite3", self.data)
        (self.data / "db.sqlite3").chmod(0o600)

    def copy_postgresql(self, folder):
        with psycopg.connect(self.postgres, autocommit=True) as server:
            if server.execute("SELECT FROM pg_database WHERE datname = %s", [folder.name]).rowcount:
                server.execute(f"DROP DATABASE {self.database}")
                server.execute(f"CREATE DATABASE {self.database} TEMPLATE {folder.name}")
            else:
                self.python(MIGRATE)
                server.execute(f"CREATE DATABASE {folder.name} TEMPLATE {self.database}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        if self.database:
            with psycopg.connect(self.postgres, autocommit=True) as connection:
                connection.execute(f"DROP DATABASE {self.database} WITH (FORCE)")

    def run(self, *arguments, check=True, **variables):
        self.skip_migrating(arguments[0])
        done = subprocess.run(
            [AGENTSITE, *arguments],
            env=self.env | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def python(self, code):
        """What the code prints, when it is run with the site's settings."""
        return self.run("shell", "--no-imports", "--command", code).stdout

    def spawn(self, *arguments):
        self.skip_migrating(arguments[0])
        log = self.folder / f"{arguments[0]}-{uuid.uuid4().hex[:6]}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [AGENTSITE, *arguments], env=self.env, cwd=self.folder, stdout=output, stderr=output
            )
        process.log = log
        self.processes.append(process)
        return process

    def start(self, *options):
        self.server = self.spawn("serve", "--port", str(self.port), *options)
        self.worker = self.spawn("worker") if "REDIS_URL" in self.env else self.server
        until(lambda: self.server.poll() is not None or "running at" in self.output, 60)
        assert self.server.poll() is None, self.output
        self.url = re.search(r"running at (\S+)", self.output)[1]
        self.port = urlsplit(self.url).port
        assert httpx2.get(f"{self.url}/healthz", timeout=30).status_code == 200
        return self

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.processes = []

    @property
    def output(self):
        return self.server.log.read_text()

    @property
    def all_output(self):
        return "".join(log.read_text() for log in self.folder.glob("*.log"))

    def import_catalog(self, catalog):
        (self.folder / "catalog.json").write_text(json.dumps(catalog))
        self.run("catalog", "import", "catalog.json")

    def add_user(self, name, *options):
        token = self.run("adduser", name, "--token", *options).stdout.splitlines()[-1]
        return Api(self, token)

    def demo_password(self, name):
        return re.search(rf"{name} +password: (\S+)", self.output)[1]


class Api:
    def __init__(self, site, token):
        self.site, self.token = site, token
        self.client = httpx2.Client(headers={"Authorization": f"Bearer {token}"}, timeout=30)

    def get(self, path):
        return self.client.get(f"{self.site.url}/api{path}").raise_for_status().json()

    def post(self, path, **body):
        return self.client.post(f"{self.site.url}/api{path}", json=body).raise_for_status().json()

    def say(self, text, agent="support"):
        conversation = self.post("/conversations", agent=agent)["id"]
        self.post(f"/conversations/{conversation}/messages", text=text)
        return conversation

    def wait_for(self, conversation, status, seconds=30):
        def reached():
            state = self.get(f"/conversations/{conversation}")
            return state["status"] == status and state

        return until(reached, seconds)

    def approve_the_only_request(self):
        (item,) = self.get("/approvals")["items"]
        self.post(f"/approvals/{item['id']}/approve", digest=item["digest"])
