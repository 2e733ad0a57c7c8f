"""The console's pages for websites."""

import re

import pytest
from cryptography.fernet import Fernet
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile

from audit.models import Event
from tests.support import websites
from tests.support.forms import Page, signed_in, words
from tests.support.websites import ORIGIN, SECRET, ask, signed
from tools_admin.access import roles
from tools_admin.definitions.website import SECRETS, WebsiteSettings
from tools_admin.models import Agent, User, Website

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.fixture
def admin(world):
    return signed_in(world)


@pytest.fixture
def url(world):
    websites.set_website(world)
    return f"/admin/websites/{Website.objects.get().pk}/"


def new_form(admin):
    page = Page(admin, "/admin/websites/new/")
    page.values |= {"name": "shop", "origins": "https://Shop.example/"}
    page.values |= {"agents": Agent.objects.get().pk}
    page.values |= {"groups": Group.objects.get(name="customers").pk}
    return page


def shown_secret(response):
    return next(iter(re.findall(r'id="new-secret">(\w+)<', response.text)), None)


def is_accepted(secret):
    return ask(signed(secret)).status_code == 201


def events():
    return Event.objects.filter(kind__startswith="website.")


def test_a_new_website_sent_twice_is_made_once_and_its_secret_shown_once(admin):
    page = new_form(admin)
    admin.post(page.url, page.values)
    assert page.press().count("The website is saved.") == 1
    secret = shown_secret(page.response)
    assert is_accepted(secret)
    assert [event.kind for event in events()] == ["website.created"]
    assert secret not in str([list(events().values()), list(Website.objects.values())])
    again = admin.get(page.url)
    assert secret not in again.text
    assert '/embed.js" data-website="shop" data-agent="support" async' in again.text
    assert "Another website has this name." in new_form(admin).press()
    assert is_accepted(secret)


def test_every_setting_of_the_file_has_a_field(admin, world):
    rest = {"issuer": "https://id.example", "audience": "chat", "visitors": True, "title": "Shop"}
    rest |= {"new_visitors_per_hour": 1, "visitor_messages_per_hour": 2, "greeting": "Hi"}
    rest |= {"visitor_tokens_per_day": 3, "color": "#ffcc00", "jwks_url": "https://id.example/k"}
    rest |= {"chat_url": "https://shop.example/help"}
    page, logo = new_form(admin), SimpleUploadedFile("logo.png", PNG)
    page.press(typed=rest, signed_with="jwks", attributes="a\r\nb", upload=logo, enabled=None)
    stored = Website.objects.get()
    assert stored.settings.logo.startswith("data:image/png;base64,")
    rest |= {"origins": [ORIGIN], "attributes": ["a", "b"], "logo": stored.settings.logo}
    assert stored.config == rest | dict.fromkeys([*SECRETS, "webhook_url"], "")
    assert not stored.enabled
    page.press(signed_with="secret", issuer="", audience="", enabled="on", remove_logo="on")
    assert is_accepted(shown_secret(page.response))
    assert not Website.objects.get().settings.logo


def test_refusals_name_the_field_and_keep_the_upload(admin):
    page = new_form(admin)
    assert "with no path" in page.press(origins=f"{ORIGIN}/a", upload=SimpleUploadedFile("a", PNG))
    page.values["origins"] = ORIGIN
    for typed, reason in [
        ({"name": "my shop"}, "Latin letters"),
        ({"own_secret": "short"}, "at least 32 bytes"),
        ({"own_secret": "${SECRET}" * 9}, "the secret itself"),
        ({"attributes": "username"}, "cannot be the name of an attribute"),
        ({"signed_with": "jwks"}, "This field is required"),
        (
            {"signed_with": "jwks", "jwks_url": "https://id.example"},
            "required with “Address of the keys”",
        ),
        ({"groups": Group.objects.get(name=roles.APPROVERS).pk}, "Select a valid choice"),
        ({"visitor_tokens_per_day": 10**13}, "less than or equal"),
        ({"upload": SimpleUploadedFile("a.png", b"<html>")}, "not a PNG"),
        ({"upload": SimpleUploadedFile("a.png", PNG + bytes(40_000))}, "at most 32 kB"),
    ]:
        assert reason in words(admin.post(page.url, page.values | typed))
    assert not Website.objects.exists()
    page.press(own_secret=SECRET)
    assert Website.objects.get().settings.logo
    assert is_accepted(SECRET)
    assert SECRET not in page.response.text


def test_a_stale_form_keeps_the_changes_of_both(admin, url):
    first, second, third = (Page(admin, url) for _ in range(3))
    admin.post(f"{url}secret/", first.values)
    first.press(title="First", visitors="on")
    second.press(greeting="Second")
    assert "changed “Name that people see” to “First”" in third.press(title="Third")
    assert Website.objects.get().settings.title == "First"
    third.press()
    stored = Website.objects.get().settings
    assert (stored.title, stored.greeting, stored.visitors) == ("Third", "Second", True)
    assert stored.previous_secret


def test_rotating_keeps_the_old_secret_until_it_is_retired(admin, url):
    def send(page):
        return admin.post(f"{url}secret/", page.values)

    rotation, stale = Page(admin, url), Page(admin, url)
    [new] = {shown_secret(send(rotation)) for _ in range(2)}
    assert "Retire it first" in words(send(stale))
    assert (is_accepted(SECRET), is_accepted(new)) == (True, True)
    retirement = Page(admin, url)
    assert new not in retirement.response.text
    for _ in range(2):
        assert "Rotate" in words(send(retirement))
    assert (is_accepted(SECRET), is_accepted(new)) == (False, True)
    newest = shown_secret(send(stale))
    assert "nothing was retired" in words(send(retirement))
    assert (is_accepted(new), is_accepted(newest)) == (True, True)
    assert events().filter(kind="website.changed").count() == 3


def test_a_secret_whose_key_was_lost_can_be_replaced(admin, url, settings):
    settings.AGENTSITE_ENCRYPTION_KEY = Fernet.generate_key()
    page = Page(admin, url)
    assert "cannot be decrypted" in words(page.response)
    assert "cannot be decrypted" in words(admin.post(url, page.values))
    assert is_accepted(shown_secret(admin.post(f"{url}secret/", page.values)))


def test_the_preview_follows_the_form_and_warns_of_missing_grants(admin, url, world):
    page = Page(admin, url)
    assert "No assistant yet" not in page.response.text
    typed = {"title": "<b>Shop", "color": "#ffcc00", "visitors": "on", "groups": [], "origins": "?"}
    preview = admin.post(f"{url}preview/", page.values | typed).text
    for part in ["&lt;b&gt;Shop", "--on-colour: #000000", "to its groups", "so visitors will see"]:
        assert part in preview
    assert "#0f766e;" in admin.post(f"{url}preview/", page.values | {"color": "red;"}).text
    assert not Website.objects.get().settings.title
    world.set_agent(enabled=False)
    assert "agents are switched off" in admin.get("/admin/websites/").text


@pytest.mark.parametrize(
    ("color", "ink"), [("#757575", "#ffffff"), ("#777777", "#000000"), ("#0000ff", "#ffffff")]
)
def test_text_on_the_colour_is_readable(color, ink):
    assert WebsiteSettings(origins=[], color=color).ink == ink


def test_a_token_is_explained_and_creates_nobody(admin, url):
    def check(token):
        return words(admin.post(f"{url}token/", {"token": token}))

    said = check(f" {signed(email='a@example.com', unlisted='x')}\n")
    for part in ["would be created", "shop:42", "user.customer_idC-42", "a@example.com"]:
        assert part in said
    assert "unlisted" not in said
    assert "lacks customer_id" in check(signed(customer_id=None))
    assert "must be “shop”" in check(signed(aud="other"))
    assert "well-formed" in check("")
    assert not User.objects.exclude(website=None).exists()
    ask(signed())
    assert "here before" in check(signed())
    User.objects.exclude(website=None).update(is_active=False)
    assert "deactivated" in check(signed())


def test_only_administrators_have_the_pages(admin, url, world):
    assert "/admin/websites/" in admin.get("/admin/").text
    editor = signed_in(world, roles.CATALOG_EDITORS)
    assert "/admin/websites/" not in editor.get("/admin/").text
    for path in ["/admin/websites/", url, *(f"{url}{p}/" for p in ["preview", "secret", "token"])]:
        assert editor.post(path).status_code == 403
