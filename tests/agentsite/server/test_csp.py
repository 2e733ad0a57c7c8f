import pytest
from django.test import Client

from tools_admin.access import roles

STRICT = {
    "default-src": "'self'",
    "base-uri": "'none'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
    "img-src": "'self' data: blob:",
}


def policy_of(response):
    assert response["X-DNS-Prefetch-Control"] == "off"
    return dict(part.split(" ", 1) for part in response["Content-Security-Policy"].split("; "))


@pytest.mark.parametrize("path", ["/accounts/login/", "/api/docs", "/nothing/here/"])
def test_the_policy_is_strict_outside_the_console(world, client, path):
    assert policy_of(client.get(path)) == STRICT


def test_a_refused_request_has_the_policy_too(world):
    client = Client(enforce_csrf_checks=True)
    stale, misaddressed = client.post("/language/"), client.get("/", headers={"Host": "a.example"})
    assert (stale.status_code, misaddressed.status_code) == (403, 400)
    assert "The form is out of date" in stale.text
    assert policy_of(stale) == policy_of(misaddressed) == STRICT


def test_the_console_gets_eval_and_inline_styles_but_no_inline_script(world, client):
    client.force_login(world.add_user("auditor", roles.AUDITORS, staff=True))
    assert policy_of(client.get("/admin/")) == STRICT | {
        "script-src": "'self' 'unsafe-eval'",
        "style-src": "'self' 'unsafe-inline'",
    }
