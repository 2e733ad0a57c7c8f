"""An OAuth provider and the API that it guards, on one `Service`. It rotates refresh tokens."""

import secrets
import threading
from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, urlsplit

from tests.support.service import Answer

CALLBACK = "https://agents.example/connect/callback/"


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


class Provider:
    """`answers` replaces what a path answers, with an `Answer` or a function of the request."""

    def __init__(self, service):
        self.service, self.url, self.lock = service, service.url, threading.Lock()
        self.codes, self.access_tokens, self.refresh_tokens = {}, {}, {}
        self.issued, self.answers, self.lifetime = [], {}, 3600
        service.answer = self.answer

    @property
    def auth(self):
        return {
            "type": "oauth2_user",
            "authorize_url": f"{self.url}/authorize?prompt=login",
            "token_url": f"{self.url}/token",
            "revoke_url": f"{self.url}/revoke",
            "client_id": "app",
            "client_secret": "client-secret-1",
        }

    def authorize(self, name, address):
        """The query that the person's browser comes back with."""
        asked, code = query_of(address), secrets.token_hex(8)
        self.codes[code] = name, asked
        return {"code": code, "state": asked["state"]}

    def asked(self, path):
        return [request for request in self.service.ledger if request.path == path]

    @property
    def refreshes(self):
        return [one for one in self.asked("/token") if "refresh_token" in one.body]

    def answer(self, request):
        usual = {"/token": self.token, "/revoke": self.revoke}.get(request.path, self.api)
        answer = self.answers.get(request.path, usual)
        return answer(request) if callable(answer) else answer

    def token(self, request):
        form = {name: values[0] for name, values in request.body.items()}
        with self.lock:
            name = self.redeem(form) if "code" in form else None
            name = name or self.refresh_tokens.pop(form.get("refresh_token"), None)
            if not name:
                return Answer({"error": "invalid_grant"}, 400)
            access, refresh = secrets.token_hex(16), secrets.token_hex(16)
            self.access_tokens[access] = self.refresh_tokens[refresh] = name
            self.issued += [access, refresh]
        return {"access_token": access, "refresh_token": refresh, "expires_in": self.lifetime}

    def redeem(self, form):
        name, asked = self.codes.pop(form["code"], (None, {}))
        proof = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        sent = {"code_challenge": proof.decode(), "redirect_uri": form["redirect_uri"]}
        return name if sent.items() <= asked.items() else None

    def revoke(self, request):
        for tokens in (self.access_tokens, self.refresh_tokens):
            tokens.pop(request.body["token"][0], None)
        return {}

    def api(self, request):
        header = request.headers.get("Authorization", "")
        name = self.access_tokens.get(header.removeprefix("Bearer "))
        return {"you": name, "echo": header} if name else Answer({}, 401)
