"""The site under test: its services, its people and its processes."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.faults.storm import retail, services
from tests.faults.storm.disk import Disk
from tests.support.site import Site

LEASE_SECONDS = 3
TOOL_TIMEOUT_SECONDS = 2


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

    def restart(self, signal_number):
        self.check()
        self.should_run = False
        self.child.send_signal(signal_number)
        self.record.wait_until(lambda: self.child.poll() is not None, f"{self.name} exited")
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
        cleanup.enter_context(site)

    def start(self, catalog):
        """Returns each person's API token."""
        self.site.import_catalog(catalog)
        options = {retail.CUSTOMER: ["--group", "customers"]}
        options |= dict.fromkeys(retail.STAFF, ("--group", "Approvers", "--staff"))
        with ThreadPoolExecutor() as pool:
            added = pool.map(lambda name: self.site.add_user(name, *options[name]), options)
            tokens = {name: api.token for name, api in zip(options, added, strict=True)}
        for process in self.processes:
            process.start()
        for process in self.processes:
            process.wait_until_started()
        return tokens

    def check(self):
        for process in self.processes:
            process.check()
