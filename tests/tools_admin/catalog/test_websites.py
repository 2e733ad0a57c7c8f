from base64 import b64encode

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import call_command

from audit import log
from audit.models import Payload
from tests.support import catalogs
from tests.support.websites import SECRET, Session, entry, set_website, signed
from tools_admin.catalog import export, websites
from tools_admin.definitions.website import as_origin
from tools_admin.exceptions import CatalogError
from tools_admin.files import yaml_writer
from tools_admin.models import Agent, Website


def logo(kind, content):
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("HTTPS://Shop.Example:443/", "https://shop.example"),
        ("https://shop.example:8443", "https://shop.example:8443"),
        ("https://магазин.example", "https://xn--80aairftm.example"),
        ("http://shop.localhost:80", "http://shop.localhost"),
        ("http://[0:0:0:0:0:0:0:1]:3000", "http://[::1]:3000"),
    ],
)
def test_an_origin_is_kept_as_a_browser_sends_it(written, sent):
    assert as_origin(written) == sent


def test_a_mistake_is_named_and_nothing_is_imported(world):
    world.set_catalog(refund={"approvers": ["group:finance"]})
    provider = {"secret": None, "jwks_url": "https://id.example/keys", "issuer": "id"}
    no_origins = [
        "*",
        "shop.example",
        "https://*.shop.example",
        "https://a.example/b",
        "https://a;b",
    ]
    long_name = "THE_CHAT_SECRET_OF_THE_SHOP_IN_PRODUCTION"
    no_variables = [f"${long_name}", f"${{{long_name}:-x}}", "{{ " + long_name.lower() + " }}"]
    mistakes = [
        *(({"secret": one}, "secret: this looks like a variable") for one in no_variables),
        *(({"origins": [one]}, "write it as https://HOST") for one in no_origins),
        ({"origins": ["http://shop.example"]}, "use https://"),
        ({"origins": ["https://shop.example:99999"]}, "not an address"),
        ({"name": "shop:1"}, "name: use"),
        ({"secret": "x" * 31}, "at least 32 bytes"),
        ({"previous_secret": "short"}, "previous_secret: it needs"),
        ({"secret": "${UNSET_CHAT_SECRET}"}, "UNSET_CHAT_SECRET is not set"),
        ({"secret": f"-----BEGIN PUBLIC KEY-----\n{SECRET}\n-----END PUBLIC KEY-----"}, "jwks_url"),
        ({"secret": None}, "give either"),
        (provider | {"secret": SECRET}, "give either"),
        (provider | {"issuer": None}, "issuer: it is required"),
        (provider | {"jwks_url": "http://id.example/keys"}, "jwks_url: use https://"),
        ({"agents": ["suport"]}, "no agent called suport"),
        ({"groups": ["custmers"]}, "did you mean customers"),
        ({"groups": ["group:customers"]}, "write customers, and not group:customers"),
        *(({"groups": [one]}, "never staff") for one in ["Administrators", "finance"]),
        ({"attributes": ["username"]}, "“username” cannot be"),
        ({"logo": "https://shop.example/logo.png"}, "logo: give"),
        ({"logo": logo("png", b"<html>")}, "logo: give"),
        ({"logo": logo("svg+xml", b"<svg>" * 10_000)}, "at most 32 kB"),
        ({"color": "red"}, "color"),
        ({"visitor": True}, "visitor: this key is not known"),
    ]
    for changes, reason in mistakes:
        with pytest.raises(CatalogError, match="Nothing was imported") as error:
            world.import_catalog({"websites": [entry(name="good"), entry(**changes)]})
        assert reason in str(error.value)
    assert not Website.objects.exists()

    set_website(world)
    with pytest.raises(CatalogError, match="website shop: groups: customers"):
        world.set_catalog(refund={"approvers": ["group:customers"]})


def test_an_import_says_what_changes_and_an_export_holds_no_secret(world, monkeypatch, capsys):
    monkeypatch.setenv("SHOP_CHAT_SECRET", SECRET[::-1])
    agent = catalogs.shop("")["agents"][0] | {"name": "sales"}
    shop = entry(secret="${SHOP_CHAT_SECRET}", previous_secret=SECRET, agents=["sales"])
    shop |= {"groups": ["buyers"], "visitors": True, "logo": logo("svg+xml", b"<svg/>")}
    path = world.folder / "shop.yaml"
    path.write_text(yaml_writer.as_yaml({"agents": [agent], "websites": [shop]}))
    call_command("catalog", "import", path, "--dry-run")
    assert "website.created shop: new" in capsys.readouterr().out
    assert (Website.objects.count(), Agent.objects.count()) == (0, 1)
    call_command("catalog", "import", path)
    assert "1 agent, 1 website" in capsys.readouterr().out

    exported = export.content()
    assert exported["websites"] == [shop | {"previous_secret": "${WEBSITE_SHOP_PREVIOUS_SECRET}"}]
    stored = str([*Website.objects.values(), *Payload.objects.values()])
    assert SECRET not in stored
    assert SECRET[::-1] not in stored
    monkeypatch.delenv("SHOP_CHAT_SECRET")
    world.import_catalog(exported)
    assert not world.events("website.changed")


def test_an_import_keeps_what_was_set_in_the_console(world):
    set_website(world, greeting="Hello")
    settings = Website.objects.get().settings.model_copy(update={"title": "Help"})
    with pytest.raises(PermissionDenied):
        websites.save(world.approver, "shop", settings, {}, ["support"], [])
    websites.save(log.SYSTEM, "shop", settings, {}, Agent.objects.all(), ["customers"], False)
    set_website(world)
    website = Website.objects.get()
    assert (website.enabled, website.settings.title, website.settings.greeting) == (
        False,
        "Help",
        "",
    )


def test_people_follow_their_websites_groups_at_once(world):
    set_website(world, visitors=True)
    person, visitor = Session(signed()).user, Session().user
    set_website(world, visitors=True, groups=["buyers"])
    groups = [one.groups.get().name for one in [person, visitor, world.customer]]
    assert groups == ["buyers", "visitors", "customers"]
