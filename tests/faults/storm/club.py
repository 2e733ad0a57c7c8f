"""A service at which each person has an account, and its OAuth provider.

Access tokens expire. A refresh token works once, and a second use ends its grant.
"""

import json
import secrets
import threading
import time
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from tests.faults.storm.record import AccountUse, Entry, Refresh
from tests.faults.storm.shop import Shop
from tests.faults.storm.stand_in import Misbehaviour

TOKEN_FAULTS = [
    "fails",
    "ends the grant",
    "drops before rotating",
    "drops after rotating",
    "hangs after rotating",
]
TOKEN_SECONDS = 4
# Long enough for a fault that is aimed at a refresh to land while it is in flight.
REFRESH_SECONDS = 0.15


@dataclass
class Grant:
    account: str
    refresh_token: str = ""
    is_ended: bool = False


class Club(Shop):
    """Its changes go in the shop's ledger, and meet the shop's faults."""

    def __init__(self, shop):
        super().__init__(shop.retail, shop.record, shop.hang_seconds)
        self.faults, self.token_faults = shop.faults, Misbehaviour(self.record)
        self.lock = threading.Lock()
        self.codes, self.refresh_tokens, self.access_tokens = {}, {}, {}

    def authorize(self, account, address):
        """The person signs in at that address. Returns the one that they are sent back to."""
        asked, code = dict(parse_qsl(urlsplit(address).query)), secrets.token_hex(8)
        self.codes[code] = Grant(account)
        return f"{asked['redirect_uri']}?code={code}&state={asked['state']}"

    def answer(self, request, body):
        if request.path != "/token":
            return self.serve(request, body)
        form = dict(parse_qsl(body.decode()))
        if "code" not in form:
            return self.refresh(request, form["refresh_token"])
        grant = self.codes.pop(form["code"], None)
        self.give(request, grant and self.rotate(grant))

    def serve(self, request, body):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        grant, expires_at = self.access_tokens[token]
        # Cut short while a fault awaits a refresh, so that one comes.
        works = not (grant.is_ended or self.token_faults.coming) and time.monotonic() < expires_at
        url = urlsplit(request.path)
        arguments = json.loads(body) if body else dict(parse_qsl(url.query))
        self.record.account_uses.append(AccountUse(arguments, grant.account, works, token))
        if works:
            return super().answer(request, body)
        if body:
            call, tool = request.headers["Idempotency-Key"], url.path.removeprefix("/")
            entry = Entry(call, tool, arguments, False, time.monotonic(), refused=True)
            entry.is_unauthorized = True
            self.record.ledger.append(entry)
        request.reply(401, b'{"error": "invalid_token"}')

    def refresh(self, request, token):
        fault, grant = self.token_faults.take(), self.refresh_tokens[token]
        refresh = Refresh(grant.account, token, time.monotonic(), fault)
        with self.lock:
            self.record.refreshes.append(refresh)
            if fault not in {"fails", "drops before rotating"}:
                grant.is_ended |= fault == "ends the grant" or token != grant.refresh_token
                refresh.outcome = "refused" if grant.is_ended else "rotated"
            tokens = self.rotate(grant) if refresh.outcome == "rotated" else None
        time.sleep(REFRESH_SECONDS)
        if fault.startswith("hangs"):
            self.hang()
        if fault == "fails":
            request.reply(503, b'{"error": "temporarily_unavailable"}')
        elif not fault.startswith("drops"):
            self.give(request, tokens)

    def rotate(self, grant):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        grant.refresh_token, self.refresh_tokens[refresh] = refresh, grant
        self.access_tokens[access] = grant, time.monotonic() + TOKEN_SECONDS
        return {"access_token": access, "refresh_token": refresh, "expires_in": TOKEN_SECONDS}

    def give(self, request, tokens):
        answer = tokens or {"error": "invalid_grant"}
        request.reply(200 if tokens else 400, json.dumps(answer).encode())
