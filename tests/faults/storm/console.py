"""A member of staff who settles unknown outcomes in the console, by looking in the ledger."""

import re
import time
from urllib.parse import urlsplit

from tests.faults.storm.record import PATIENCE_SECONDS, Finding

PASSWORD = "a long enough phrase"


class Console:
    def __init__(self, client, record):
        self.client, self.record = client, record

    def sign_in(self, password_link):
        """Patiently and only once, since a second try would find the link used."""
        http, url = self.client.http, self.client.daphnes[0].url + urlsplit(password_link).path
        http.cookies.clear()
        form = http.get(url, follow_redirects=True, timeout=PATIENCE_SECONDS)
        fields = self.form(new_password1=PASSWORD, new_password2=PASSWORD)
        http.post(form.url, data=fields, timeout=PATIENCE_SECONDS)

    def settle(self, call):
        card = self.client.send("GET", f"/admin/approvals/{call}/", {200})[0].text
        if f"/calls/{call}/done/" not in card:
            return
        happened = any(entry.call == call and entry.acted for entry in self.record.ledger)
        self.record.findings.append(Finding(call, happened, time.monotonic()))
        fields = self.form(case=re.search(r'name="case" value="(\w+)"', card)[1])
        path = f"/calls/{call}/{'done' if happened else 'not-done'}/"
        self.client.send("POST", path, {200}, data=fields)

    def form(self, **fields):
        return {"csrfmiddlewaretoken": self.client.http.cookies["agentsite_csrf"], **fields}
