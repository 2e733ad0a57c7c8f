"""A company's website, which says who its people are with a JWT."""

import time

import jwt

from tests.faults.storm.cast import AGENT, WEBSITE

ORIGIN, SECRET = "https://shop.example", "a-secret-of-the-shop-with-enough-bytes"
ENTRY = {"name": WEBSITE, "origins": [ORIGIN], "secret": SECRET}
ENTRY |= {"agents": [AGENT], "groups": ["customers"]}
# Far sooner than a session ends, so that open sockets are handed new ones.
RENEWAL_SECONDS, LIFE_SECONDS = 10, 600


class Sessions:
    def __init__(self, send):
        self.send, self.latest = send, {}

    def of(self, person):
        token, opened_at = self.latest.get(person, ("", 0))
        if not token or time.monotonic() > opened_at + RENEWAL_SECONDS:
            token = self.open(person)
            self.latest[person] = token, time.monotonic()
        return token

    def open(self, person):
        claims = {"sub": person.removeprefix(f"{WEBSITE}:"), "aud": WEBSITE}
        signed = jwt.encode(claims | {"exp": int(time.time()) + LIFE_SECONDS}, SECRET)
        body, headers = {"website": WEBSITE, "token": signed}, {"Origin": ORIGIN}
        answer, _ = self.send("POST", "/api/sessions", {201}, json=body, headers=headers)
        return answer.json()["token"]
