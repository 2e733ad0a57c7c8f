"""Someone with a browser, at a real site."""

import re

import httpx2

from tests.support.accounts import PASSWORD


class Visitor(httpx2.Client):
    def __init__(self, url, **options):
        super().__init__(base_url=url, follow_redirects=True, timeout=30, **options)
        self.headers["Origin"] = url

    def submit(self, page, **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
        return self.post(page.url, data={"csrfmiddlewaretoken": token, **fields})

    def sign_in(self, name):
        return self.submit(self.get("/accounts/login/"), username=name, password=PASSWORD)
