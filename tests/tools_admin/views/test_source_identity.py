"""The console's pages for a source that acts as its user."""

from typing import get_args

from django.urls import reverse

from tests.support.forms import Page, signed_in
from tools_admin.catalog import export
from tools_admin.definitions.auth import SECRET_FIELD, Auth
from tools_admin.forms.source import AUTH_KEYS
from tools_admin.models import Source, Tool

PROVIDER = {
    key: f"https://id.example/{key}" for key in ["authorize_url", "token_url", "revoke_url"]
}
WAYS = [
    {"type": "signed_user", "audience": "shop", "attributes": ["customer_id", "email"]},
    {"type": "user_token", "help": "See Settings.", "header": "X-Token", "scheme": "token"},
    {"type": "oauth2_user", **PROVIDER, "client_id": "app", "issuer": "https://id.example"},
    {"type": "oauth2", "token_url": "https://id.example/token", "client_id": "app"}
    | {"client_secret": "${SOURCE_SHOP_CLIENT_SECRET}", "audience": "a", "resource": "urn:b"},
]


def source_page(world):
    return Page(signed_in(world), f"/admin/catalog/source/{Source.objects.get().pk}/")


def test_the_form_has_every_key_of_every_auth_type():
    for shape in get_args(get_args(Auth)[0]):
        (kind,) = get_args(shape.model_fields["type"].annotation)
        assert {"type", SECRET_FIELD.get(kind, "type"), *AUTH_KEYS[kind]} == set(shape.model_fields)


def test_what_is_typed_is_stored_shown_again_and_exported(world):
    page = source_page(world)
    assert f"http://testserver{reverse('connect_callback')}" in page.response.text
    page.press("save", user_headers="Sudo: user.login", max_concurrent_calls="4", headers="")
    for auth in WAYS:
        typed = {key: "\n".join(one) if isinstance(one, list) else one for key, one in auth.items()}
        secret = "typed-secret" if "client_secret" in auth else ""
        for fields in [typed | {"auth": auth["type"], "secret": secret}, {}]:
            assert "The source is saved" in page.press("save", fields)
            (entry,) = export.content()["sources"]
            assert entry["auth"] == auth
            assert entry["user_headers"] == {"Sudo": "user.login"}
            assert entry["max_concurrent_calls"] == 4
        world.import_catalog({"sources": [entry]})
        assert export.content()["sources"] == [entry]
        page.load(page.client.get(page.url))


def test_an_oauth_clients_secret_is_kept_only_for_that_client(world):
    page = source_page(world)
    page.press("save", PROVIDER, auth="oauth2_user", client_id="app", secret="s3cret", headers="")
    page.press("save", scope="read")
    assert Source.objects.get().access().connection.auth.client_secret == "s3cret"
    page.press("save", client_id="public-app")
    assert Source.objects.get().access().connection.auth.client_secret == ""


def test_a_users_variable_is_refused_with_a_pointer(world):
    said = source_page(world).press("save", headers="Sudo: ${user.login}")
    assert "put “Sudo: user.login” in “Headers that name the user”" in said


def test_try_it_says_as_whom_and_never_borrows_a_persons_own_token(world):
    world.set_catalog(get_order={"bound": {}})
    source = {"name": "shop", "base_url": world.service.url}
    world.import_catalog({"sources": [source | {"user_headers": {"X-Who": "user.customer_id"}}]})
    tool = Tool.objects.get(name="get_order")
    page = Page(signed_in(world), f"/admin/catalog/tool/{tool.pk}/try/")
    assert "They lack user.customer_id" in page.press(typed={"argument.order_id": "A-1"})
    assert "Runs ascustomer, by the header X-Who: C-1" in page.press(user="customer")

    world.import_catalog({"sources": [source | {"auth": {"type": "user_token"}}]})
    assert "Try it as yourself" in page.press(user="customer")
    assert [request.headers["X-Who"] for request in world.service.ledger] == ["C-1"]
