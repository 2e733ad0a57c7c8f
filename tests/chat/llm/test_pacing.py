import ssl
import subprocess
import time

import pytest

from chat.llm import client
from chat.llm.protocol import Request, UserMessage
from tests.support.scripted import Ears, ScriptedModel, say


class Napping(Ears):
    naps = 0

    def caught_up(self):
        self.naps += 1
        time.sleep(0.05)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_listener_rests_only_when_nothing_is_waiting(scheme, tmp_path, monkeypatch):
    """Over TLS each chunk is a read of its own, and a rest after each would hold the model back."""
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    command = (
        f"openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout {key} -out {certificate}"
    )
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        check=True,
        capture_output=True,
    )
    monkeypatch.setattr(client, "tls", lambda: ssl.create_default_context(cafile=certificate))
    with ScriptedModel() as model:
        if scheme == "https":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            model._server.socket = context.wrap_socket(model._server.socket, server_side=True)
        model.script(say(*["word "] * 300))
        ears, url = Napping(), model.url.replace("http", scheme)
        client.connect(url, "", "m").reply(Request("", [UserMessage("Hi")]), ears)
    assert (ears.heard, ears.naps < 100) == ("word " * 300, True)
