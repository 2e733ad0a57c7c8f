from django.test import Client

from agentsite.accounts import tokens
from audit import log


class Caller:
    def __init__(self, user=None, token=""):
        self.token = token or tokens.issue(log.COMMAND_LINE, user)
        self.client = Client(
            enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.token}"}
        )

    def get(self, path, **headers):
        return self.client.get(f"/api{path}", headers=headers)

    def delete(self, path):
        return self.client.delete(f"/api{path}")

    def patch(self, path, **body):
        return self.client.patch(f"/api{path}", body, content_type="application/json")

    def post(self, path, **body):
        return self.client.post(f"/api{path}", body or "", content_type="application/json")
