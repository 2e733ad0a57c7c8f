"""A website for the small catalog's agent, and its side of signing someone in."""

import time

import jwt
from django.test import Client

from agentsite.accounts import tokens

SECRET = "a-secret-of-the-shop-with-enough-bytes"
ORIGIN = "https://shop.example"


def entry(**changes):
    """A key that is given as None is left out."""
    usual = {"name": "shop", "origins": [ORIGIN], "secret": SECRET, "agents": ["support"]}
    usual |= {"groups": ["customers"], "attributes": ["customer_id"]}
    return {key: value for key, value in (usual | changes).items() if value is not None}


def set_website(world, **changes):
    world.import_catalog({"websites": [entry(**changes)]})


def signed(key=SECRET, algorithm="HS256", headers=None, **changes):
    usual = {"sub": "42", "aud": "shop", "exp": int(time.time()) + 600, "customer_id": "C-42"}
    claims = {name: value for name, value in (usual | changes).items() if value is not None}
    return jwt.encode(claims, key, algorithm, headers)


def ask(token=None, headers=None, **body):
    body = {"website": "shop"} | ({} if token is None else {"token": token}) | body
    return Client().post("/api/sessions", body, "application/json", headers=headers)


class Session:
    """What `ask` opened, and the API as its bearer calls it."""

    def __init__(self, *arguments, **more):
        response = ask(*arguments, **more)
        assert response.status_code == 201, response.text
        self.body = response.json()
        self.token, self.user = self.body["token"], tokens.owner_of(self.body["token"])
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def post(self, path, **body):
        return self.client.post(f"/api{path}", body, "application/json")

    @property
    def is_open(self):
        return self.client.get("/api/approvals").status_code == 200
