"""A caller of the site that sends a request again, to any Daphne, until it has an answer."""

import random
import time

import httpx2

from tests.faults.storm.record import PATIENCE_SECONDS, Aborted
from tests.faults.storm.website import Sessions

# Shorter than a pause, so that a request that a paused Daphne holds is also sent to the other.
HASTY_TIMEOUT_SECONDS = 2
# At other times, sending again what is only slow would make a busy machine busier.
TIMEOUT_SECONDS = 8


class Client:
    def __init__(self, http, daphnes, record):
        self.http, self.daphnes, self.record = http, daphnes, record
        self.start_afresh({})

    def start_afresh(self, tokens):
        self.tokens, self.sessions = tokens, Sessions(self.send)

    def token_of(self, person):
        """Whoever has no API token is one of the website's people."""
        return self.tokens.get(person) or self.sessions.of(person)

    def in_the_widget(self, person, method, path, expected, headers=None, **request):
        headers = {"Agentsite-Session": self.token_of(person), **(headers or {})}
        return self.send(method, path, expected, headers=headers, **request)

    def get(self, person, path):
        return self.call_api(person, "GET", path, {200})[0].json()

    def post(self, person, path, expected, **body):
        return self.call_api(person, "POST", path, expected, body)

    def call_api(self, person, method, path, expected, body=None):
        headers = {"Authorization": f"Bearer {self.token_of(person)}"}
        return self.send(method, f"/api{path}", expected, json=body, headers=headers)

    def send(self, method, path, expected, **request):
        """Returns the answer, and whether an earlier try may have taken effect."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        timeout = HASTY_TIMEOUT_SECONDS if self.record.expects_a_pause else TIMEOUT_SECONDS
        in_doubt = False
        while time.monotonic() < deadline:
            daphne = random.choice(self.daphnes)
            try:
                answer = self.http.request(method, daphne.url + path, timeout=timeout, **request)
            except httpx2.TimeoutException:
                why, timeout = "timeout", timeout * 2
            except httpx2.ConnectError:
                why = "no connection"
            except httpx2.TransportError:
                why = "connection broken"
            else:
                if answer.status_code in expected:
                    self.record.worked_at[daphne.url] = time.monotonic()
                    return answer, in_doubt
                if answer.status_code < 500 and answer.status_code != 429:
                    self.record.abort(f"{method} {path}: {answer.status_code} {answer.text[:200]}")
                why = f"status {answer.status_code}"
            self.record.resends[why] += 1
            in_doubt = in_doubt or why != "no connection"
            self.record.sleep(0.4)
        self.record.abort(f"{method} {path} was never answered.")
        raise Aborted
