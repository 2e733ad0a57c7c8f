import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from agentsite.websites import identity, provider_keys
from tests.support.service import Answer
from tests.support.websites import signed
from tools_admin.definitions.website import WebsiteSettings
from tools_admin.models import Website

ISSUER = "https://id.example/"
KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
}


@pytest.fixture
def website(service, monkeypatch):
    monkeypatch.setattr(provider_keys, "known", {})
    publish(service, "RS256")
    settings = WebsiteSettings(origins=[], jwks_url=service.url, issuer=ISSUER, audience="chat")
    return Website(name="shop", config=settings.model_dump())


@pytest.fixture
def wait(monkeypatch):
    waited = []
    monkeypatch.setattr(provider_keys, "monotonic", lambda: sum(waited))
    return waited.append


def publish(service, *algorithms):
    keys = [
        jwt.get_algorithm_by_name(one).to_jwk(KEYS[one].public_key(), as_dict=True) | {"kid": one}
        for one in algorithms
    ]
    service.answer = lambda request: {"keys": [{"kty": "new"}, *keys]}


def token(algorithm="RS256", kid="", **claims):
    headers = None if kid is None else {"kid": kid or algorithm}
    return signed(KEYS[algorithm], algorithm, headers, **{"aud": "chat", "iss": ISSUER} | claims)


def why_not(website, token):
    try:
        assert identity.verify(website, token)["sub"] == "42"
    except identity.Refusal as refusal:
        return str(refusal)
    return ""


def test_a_providers_token_is_checked(website, service):
    assert why_not(website, token(aud=["other", "chat"])) == why_not(website, token(kid=None)) == ""
    assert "must be “chat”" in why_not(website, token(aud="shop"))
    assert ISSUER in why_not(website, token(iss="https://other.example/"))
    assert "lacks the claim “iss”" in why_not(website, token(iss=None))
    assert "takes RS256" in why_not(website, signed(aud="chat", iss=ISSUER))
    assert "signature is wrong" in why_not(website, token("ES256", kid="RS256"))
    assert len(service.ledger) == 1


def test_keys_are_fetched_again_but_not_often(website, service, wait):
    assert not why_not(website, token())
    publish(service, "ES256")
    assert "No key" in why_not(website, token("ES256"))
    wait(provider_keys.PAUSE_SECONDS)
    assert not why_not(website, token("ES256"))
    assert "No key" in why_not(website, token())
    assert len(service.ledger) == 2

    service.answer = lambda request: Answer(status=503)
    wait(provider_keys.FRESH_SECONDS)
    assert not why_not(website, token("ES256"))
    wait(provider_keys.USABLE_SECONDS)
    assert "HTTP 503" in why_not(website, token("ES256"))


def test_a_useless_answer_is_named(website, service, wait, monkeypatch):
    for body, reason in [
        (b"<html>", "not a JSON"),
        ([1], "not a JSON"),
        (b" " * 200_001, "larger"),
    ]:
        service.answer = lambda request, body=body: body
        assert reason in why_not(website, token())
        wait(provider_keys.PAUSE_SECONDS)
    monkeypatch.setattr(provider_keys, "TIMEOUT", 0.05)
    service.hang()
    assert "did not arrive" in why_not(website, token())
