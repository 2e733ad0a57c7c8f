"""The site under test: its services, its people and its processes."""

import json
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from tests.faults.storm import cast, services
from tests.faults.storm.disk import Disk
from tests.support.site import Site

LEASE_SECONDS = 3
TOOL_TIMEOUT_SECONDS = 2
ADD_USERS = """
from django.core.management import call_command
for arguments in {}:
    call_command("adduser", "--token", *arguments)
    print(end="\\0")
"""


@dataclass
class Access:
    """Each person's API token, and a link into the console for one of the staff."""

    tokens: dict
    password_link: str


class Process:
    """A Daphne or a worker, through all its restarts."""

    def __init__(self, name, site, record, port=None):
        self.name, self.site, self.record = name, site, record
        self.url = port and f"http://127.0.0.1:{port}"
        self.arguments = ["serve", "--port", str(port)] if port else ["worker"]
        self.should_run = False

    def start(self):
        self.site.env["OPENAI_API_KEY"] = self.name
        self.child = self.site.spawn(*self.arguments)
        self.should_run = True

    def wait_until_started(self):
        log = self.child.log
        self.record.wait_until(lambda: "is running" in log.read_text(), f"{self.name} started")

    def stop(self, signal_number):
        self.check()
        self.should_run = False
        self.child.send_signal(signal_number)
        self.record.wait_until(lambda: self.child.poll() is not None, f"{self.name} exited")

    def restart(self, signal_number):
        self.stop(signal_number)
        self.start()
        self.wait_until_started()

    @contextmanager
    def paused(self):
        self.child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.child.send_signal(signal.SIGCONT)

    def check(self):
        child = self.child
        if child.poll() is not None and self.should_run and child is self.child:
            self.record.abort(f"{self.name} exited by itself: see {child.log.name}.")


class Stack:
    """All that it starts is left to `cleanup`, an ExitStack."""

    def __init__(self, cleanup, folder, model_url, record, several):
        variables = {
            "AGENTSITE_LEASE_SECONDS": str(LEASE_SECONDS),
            "AGENTSITE_MESSAGES_PER_MINUTE": "100000",
            # The model finds its place by counting its replies, so none may be trimmed away.
            "AGENTSITE_CONTEXT_WINDOW": "200000",
        }
        self.site = site = Site(folder, model_url, **variables)
        site.env.pop("REDIS_URL", None)
        if several:
            self.postgres = services.Postgres(cleanup, folder)
            self.redis = services.Redis(cleanup, folder)
            site.env |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
            self.daphnes = [
                Process(f"daphne-{n}", site, record, services.free_port()) for n in (1, 2)
            ]
            self.workers = [Process(f"worker-{n}", site, record) for n in (1, 2, 3)]
        else:
            self.disk = Disk(cleanup, site.data)
            self.daphnes, self.workers = [Process("server", site, record, services.free_port())], []
        self.processes = self.daphnes + self.workers
        self.backups = 0
        # The events of every database that the run has had, by their text, and what was wrong.
        self.events, self.broken_chains = {}, []
        cleanup.enter_context(site)

    def start(self):
        for process in self.processes:
            process.start()
        for process in self.processes:
            process.wait_until_started()

    def give_access(self):
        """One process runs `adduser` for everyone, since starting one takes far longer."""
        commands = {name: [name, "--group", "customers"] for name in cast.CUSTOMERS}
        commands |= {name: [name, "--group", "Approvers", "--staff"] for name in cast.STAFF}
        commands[cast.AGENTS_TOKEN] = [cast.CUSTOMERS[0], "--scope", "tools"]
        output = self.site.python(ADD_USERS.format(list(commands.values())))
        printed = dict(zip(commands, output.split("\0"), strict=False))
        tokens = {name: text.splitlines()[-1] for name, text in printed.items()}
        return Access(tokens, re.search(r"http\S+", printed[cast.STAFF[0]])[0])

    def back_up(self):
        self.backups += 1
        self.site.run("backup", name := f"{self.backups}.backup")
        return name

    def restore(self, backup):
        """Redis keeps what it holds, as it would."""
        for process in self.processes:
            process.stop(signal.SIGKILL)
        self.read_the_audit_log()
        if self.workers:
            self.postgres.empty()
        for path in self.site.data.glob("db.sqlite3*"):
            path.unlink()
        shutil.rmtree(self.site.data / "files", ignore_errors=True)
        self.site.run("restore", backup)
        self.start()

    def read_the_audit_log(self):
        with ThreadPoolExecutor() as pool:
            verifying = pool.submit(self.site.run, "audit", "verify", check=False)
            lines = self.site.run("audit", "export").stdout.splitlines()
        self.events |= {line: json.loads(line) for line in lines}
        if verifying.result().returncode:
            self.broken_chains.append(verifying.result().stderr)

    def check(self):
        for process in self.processes:
            process.check()
