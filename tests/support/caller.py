from django.test import Client

from agentsite.accounts import tokens
from audit import log


class Caller:
    def __init__(self, user):
        self.token = tokens.issue(log.COMMAND_LINE, user)
        self.client = Client(
            enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.token}"}
        )

    def get(self, path):
        return self.client.get(f"/api{path}")

    def post(self, path, **body):
        return self.client.post(f"/api{path}", body or "", content_type="application/json")
