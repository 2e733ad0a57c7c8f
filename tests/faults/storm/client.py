"""A caller of the site that sends a request again, to any Daphne, until it has an answer."""

import random
import time

import httpx2

from tests.faults.storm.record import PATIENCE_SECONDS, Aborted

# Shorter than a pause, so that a request that a paused Daphne holds is also sent to the other.
FIRST_TIMEOUT_SECONDS = 2


class Client:
    def __init__(self, http, daphnes, record):
        self.http, self.daphnes, self.record = http, daphnes, record
        self.tokens = {}

    def get(self, person, path):
        return self.call_api(person, "GET", path, {200})[0].json()

    def post(self, person, path, expected, **body):
        return self.call_api(person, "POST", path, expected, body)

    def call_api(self, person, method, path, expected, body=None):
        headers = {"Authorization": f"Bearer {self.tokens[person]}"}
        return self.send(method, f"/api{path}", expected, json=body, headers=headers)

    def send(self, method, path, expected, **request):
        """Returns the answer, and whether an earlier try may have taken effect."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        timeout, in_doubt = FIRST_TIMEOUT_SECONDS, False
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
                if answer.status_code < 500:
                    self.record.abort(f"{method} {path}: {answer.status_code} {answer.text[:200]}")
                why = f"status {answer.status_code}"
            self.record.resends[why] += 1
            in_doubt = in_doubt or why != "no connection"
            self.record.sleep(0.4)
        self.record.abort(f"{method} {path} was never answered.")
        raise Aborted
