"""A PostgreSQL and a Redis of the harness's own, which it may restart."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.support.waiting import until


def free_port():
    """Below the range that the system hands out, or it could be taken while its server is down."""
    for port in random.sample(range(20_000, 30_000), 100):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("There is no free port.")


def postgres_programs():
    if on_path := shutil.which("initdb"):
        return Path(on_path).parent
    on_debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max(
        (path.parent for path in on_debian), key=lambda p: float(p.parent.name), default=None
    )


def are_installed():
    return bool(postgres_programs() and shutil.which("redis-server"))


class Postgres:
    def __init__(self, cleanup, log_folder):
        # Not in the run's folder, which PostgreSQL's own user may be unable to enter.
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="storm-db-")))
        self.data, self.log = self.folder / "data", self.folder / "postgres.log"
        self.port = free_port()
        self.url = f"postgresql://agentsite@127.0.0.1:{self.port}/postgres"
        if os.geteuid() == 0:
            shutil.chown(self.folder, "postgres")
        self.run("initdb", "-U", "agentsite", "-A", "trust", "-E", "UTF8", "--no-sync")
        cleanup.callback(self.close, log_folder)
        self.start()

    def run(self, program, *arguments):
        # PostgreSQL refuses to run as root.
        as_postgres = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []
        command = [*as_postgres, postgres_programs() / program, "-D", self.data, *arguments]
        subprocess.run(
            command, cwd="/", check=True, stdout=subprocess.DEVNULL, start_new_session=True
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c fsync=on"
        self.run("pg_ctl", "-l", self.log, "-o", options, "--wait", "start")

    def stop(self, mode):
        self.run("pg_ctl", "-m", mode, "--wait", "stop")

    def empty(self):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def close(self, log_folder):
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.copy(self.log, log_folder)


class Redis:
    def __init__(self, cleanup, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.process = None
        cleanup.callback(self.stop)
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        log = self.folder / "redis.log"
        self.process = subprocess.Popen(
            ["redis-server", *options, "--logfile", log], cwd=self.folder
        )
        until(self.answers, 60)

    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def flush(self):
        with redis.from_url(self.url) as client:
            client.flushall()
