"""The shipped nginx file, with TLS, in front of a real site."""

import json
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import pytest
from websockets.sync.client import connect

from tests.support import catalogs, needs
from tests.support.accounts import PASSWORD, link_in
from tests.support.scripted import say
from tests.support.site import Api
from tests.support.visitor import Visitor
from tests.support.waiting import until

pytestmark = pytest.mark.slow

SHIPPED = Path(__file__).parents[3] / "deploy/nginx.conf"
TOKEN = "a-token-for-metrics"


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder, site_port, http_port, https_port):
    program = (
        shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or needs.missing("needs nginx")
    )
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
        " -addext subjectAltName=DNS:localhost -keyout privkey.pem -out fullchain.pem"
    )
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    text = SHIPPED.read_text()
    for theirs, ours in {
        "127.0.0.1:8000": f"127.0.0.1:{site_port}",
        "listen 80": f"listen 127.0.0.1:{http_port}",
        "listen 443": f"listen 127.0.0.1:{https_port}",
        "agents.example.com": "localhost",
        "/etc/ssl/agentsite": str(folder),
        "/var/log/nginx": str(folder),
    }.items():
        assert theirs in text
        text = text.replace(theirs, ours)
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
        f"http {{ access_log off; {temporary}\n{text} }}"
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            until(lambda: process.poll() is not None or is_listening(https_port))
            yield ssl.create_default_context(cafile=folder / "fullchain.pem")
        finally:
            process.kill()


def test_sign_in_and_a_streamed_answer_through_tls(site, model, service):
    port, http_port, https_port = free_ports(3)
    site.url, direct = f"https://localhost:{https_port}", f"http://127.0.0.1:{port}"
    site.env |= {"AGENTSITE_URL": site.url, "AGENTSITE_METRICS_TOKEN": TOKEN}
    site.import_catalog(catalogs.shop(service.url))
    added = site.run("adduser", "customer", "--group", "customers", "--token").stdout
    site.spawn("serve", "--port", str(port))
    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING").stdout
    until(lambda: is_listening(port), 60)

    bearer = {"Authorization": f"Bearer {TOKEN}"}
    for path in ["healthz", "readyz", "livez", "metrics"]:
        assert httpx2.get(f"{direct}/{path}", headers=bearer, timeout=30).status_code == 200
    insecure = httpx2.get(f"{direct}/chat/", headers={"X-Forwarded-Proto": "http"})
    assert insecure.headers["Location"] == f"{site.url}/chat/"

    with nginx(site.folder, port, http_port, https_port) as trust:
        moved = httpx2.get(f"http://127.0.0.1:{http_port}/x")
        assert moved.headers["Location"] == "https://localhost/x"
        visitor, link = Visitor(site.url, verify=trust), link_in(added)
        assert visitor.get("/metrics", headers=bearer).status_code == 404
        visitor.submit(visitor.get(link), new_password1=PASSWORD, new_password2=PASSWORD)
        assert visitor.get("/connect/callback/?code=a-code&state=a-state").status_code == 400
        visitor.cookies.clear()
        home = visitor.sign_in("customer")
        assert (home.url.path, home.status_code) == ("/", 200)
        assert "max-age" in home.headers["Strict-Transport-Security"]
        secure = {cookie.name for cookie in visitor.cookies.jar if cookie.secure}
        assert secure >= {"agentsite_session", "agentsite_csrf"}

        api = Api(site, added.splitlines()[-1])
        api.client = httpx2.Client(headers=api.client.headers, verify=trust, timeout=30)
        conversation = api.post("/conversations", agent="support")["id"]
        stop, csrf = f"/chat/{conversation}/stop/", visitor.cookies["agentsite_csrf"]
        assert visitor.post(stop, headers={"X-CSRFToken": csrf}).is_success
        foreign = {"X-CSRFToken": csrf, "Origin": "https://other.test"}
        assert visitor.post(stop, headers=foreign).status_code == 403

        go_on = threading.Event()
        model.script(say("First half", go_on, ", second half"))
        following = api.client.stream("GET", f"{site.url}/api/conversations/{conversation}/events")
        with (
            following as stream,
            connect(
                f"wss://localhost:{https_port}/ws/chat/{conversation}/",
                ssl=trust,
                origin=site.url,
                additional_headers={
                    "Cookie": f"agentsite_session={visitor.cookies['agentsite_session']}"
                },
                proxy=None,
            ) as page,
        ):
            page.send(json.dumps({"text": "Hello"}))
            until(lambda: "First half" in page.recv(30))
            assert any("First half" in line for line in stream.iter_lines())
            go_on.set()
            until(lambda: "second half" in page.recv(30))
    logged = (site.folder / "agentsite.log").read_text()
    assert "/accounts/login/" in logged
    assert "a-code" not in logged
    assert link.rstrip("/").rpartition("/")[2] not in logged
