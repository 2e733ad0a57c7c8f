"""Every client of a `rediss://` server checks its certificate, at each connection."""

import socket
import subprocess
import sys

import pytest

from tests.support.site import Site
from tests.support.waiting import until

pytestmark = pytest.mark.services
# Run as a process with the site's settings, and without the check that `serve` starts with.
CLIENTS = """
import asyncio, django
django.setup()
import redis, redis.asyncio
from chat.runtime import publisher
from agentsite.server import health
from agentsite.celery import app

def connect(opener):
    with opener() as connection:
        connection.connect()

for name, use in {
    "sending tasks": lambda: connect(app.connection_for_write),
    "taking tasks": lambda: connect(app.connection_for_read),
    "health": health.ping_redis,
    "sending events": lambda: publisher.connect(redis, 5).ping(),
    "taking events": lambda: asyncio.run(publisher.connect(redis.asyncio, 5).ping()),
}.items():
    try:
        use()
        print("connected")
    except Exception as error:
        print("refused" if "CERTIFICATE_VERIFY_FAILED" in str(error) else f"{name}: {error!r}")
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The port, and the certificate, which names 127.0.0.1 and not localhost."""
    folder = tmp_path_factory.mktemp("redis")
    making = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key -out certificate"
    making += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(making.split(), cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serving = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    serving += " --tls-cert-file certificate --tls-key-file key --logfile log"
    log = folder / "log"
    with subprocess.Popen(serving.split(), cwd=folder) as process:
        try:
            until(lambda: log.exists() and "Ready to accept" in log.read_text())
            yield port, folder / "certificate"
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("host", "trusted_by", "outcome"),
    [
        ("127.0.0.1", "", "refused"),
        ("127.0.0.1", "address", "connected"),
        ("127.0.0.1", "system", "connected"),
        ("localhost", "address", "refused"),
        ("localhost", "system", "refused"),
    ],
)
def test_each_client(server, tmp_path, host, trusted_by, outcome):
    port, certificate = server
    query = f"?ssl_ca_certs={certificate}" if trusted_by == "address" else ""
    env = Site(tmp_path, None, REDIS_URL=f"rediss://{host}:{port}/0{query}").env
    env["DJANGO_SETTINGS_MODULE"] = "agentsite.settings"
    if trusted_by == "system":
        env["SSL_CERT_FILE"] = str(certificate)
    done = subprocess.run(
        [sys.executable, "-c", CLIENTS], env=env, capture_output=True, text=True, timeout=120
    )
    assert done.stdout.splitlines() == [outcome] * 5, done.stderr


def test_a_worker_will_not_start_with_an_untrusted_certificate(server, tmp_path):
    site = Site(tmp_path, None, REDIS_URL=f"rediss://127.0.0.1:{server[0]}/0")
    assert "certificate verify failed" in site.run("worker", check=False).stderr
