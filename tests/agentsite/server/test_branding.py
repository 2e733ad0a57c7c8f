"""The site's own name and logo."""

import runpy
from email.utils import parseaddr

import pytest
from django.core.exceptions import ImproperlyConfigured

from agentsite import settings as real_settings
from agentsite.accounts import mail
from agentsite.server import branding
from tests.support.forms import signed_in
from tools_admin.models import User

NAME = 'Tea & "Cake", Ltd'
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"/>'


def settings_with(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"AGENTSITE_{name}", str(value))
    return runpy.run_path(real_settings.__file__)


def test_pages_and_letters_have_the_name_and_the_logo(
    world, client, settings, monkeypatch, tmp_path, mailoutbox, rf
):
    assert client.get("/logo").status_code == 404
    (tmp_path / "logo.svg").write_bytes(SVG)
    chosen = settings_with(monkeypatch, NAME=NAME, LOGO=tmp_path / "logo.svg")
    for name in ["NAME", "LOGO", "LOGO_URL"]:
        setattr(settings, f"AGENTSITE_{name}", chosen[f"AGENTSITE_{name}"])
    settings.UNFOLD, settings.DEFAULT_FROM_EMAIL = chosen["UNFOLD"], chosen["DEFAULT_FROM_EMAIL"]
    staff = signed_in(world)
    pages = [client.get("/accounts/login/"), client.get("/nothing"), staff.get("/")]
    for page in [*pages, staff.get("/admin/"), branding.server_error(rf.get("/"))]:
        assert "Tea &amp; &quot;Cake&quot;, Ltd" in page.text.partition("</title>")[0]
        assert 'src="/logo"' in page.text
        assert "Agentsite" not in page.text
    logo = client.get("/logo")
    assert (logo.content, logo["Content-Type"]) == (SVG, "image/svg+xml")
    assert "sandbox" in logo["Content-Security-Policy"]

    mail.send_invitation(User(username="new", email="new@example.com"), "link")
    letter = mailoutbox[0].message()
    assert letter["Subject"] == f"Your {NAME} account"
    assert parseaddr(letter["From"]) == (NAME, "agentsite@localhost")
    assert chosen["MFA_TOTP_ISSUER"] == NAME


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("NAME", "two\nlines", "one line"),
        ("LOGO", "logo.pdf", "SVG, PNG"),
        ("LOGO", "missing.png", "not a file"),
        ("TRANSLATIONS", "missing", "not a folder"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value, reason):
    with pytest.raises(ImproperlyConfigured, match=f"AGENTSITE_{name}.*{reason}"):
        settings_with(monkeypatch, **{name: value})


def test_the_error_page_gives_advice_that_a_customer_can_follow(rf):
    assert "Try again later" in branding.server_error(rf.get("/")).text
