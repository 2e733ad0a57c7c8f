import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from tests.support.forms import Page, signed_in
from tools_admin.access import people
from tools_admin.models import User


@pytest.mark.parametrize("option", ["--deactivate", "--revoke-tokens", "--remove-two-step"])
def test_taking_access_from_a_mistyped_name_is_refused(world, option):
    with pytest.raises(CommandError, match="There is no user called custmer"):
        call_command("adduser", "custmer", option)
    assert not User.objects.filter(username="custmer").exists()


@pytest.mark.parametrize(("stored", "typed"), [("anna", "Anna"), ("Анна", "анна")])
def test_a_name_that_differs_only_in_case_is_refused(world, stored, typed):
    call_command("adduser", stored)
    with pytest.raises(ValidationError, match=f"already a user called {stored}"):
        call_command("adduser", typed, "--staff")
    assert not User.objects.filter(username=typed).exists()
    assert not User.objects.get(username=stored).is_staff


def test_the_console_gives_nobody_a_name_that_is_taken_in_another_case(world):
    client, secret = signed_in(world), "a long enough phrase"
    new = Page(client, "/admin/tools_admin/user/add/")
    said = new.press(username="Customer", password1=secret, password2=secret)
    assert "already a user called customer" in said
    page = Page(client, f"/admin/tools_admin/user/{world.approver.pk}/change/")
    assert "already a user called customer" in page.press(username="Customer")
    page.press(username="Approver")
    assert User.objects.get(pk=world.approver.pk).username == "Approver"


def test_a_name_is_looked_up_in_an_index(world):
    with CaptureQueriesContext(connection) as made:
        assert people.names_like("CUSTOMER", website=None) == ["customer"]
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_seqscan = off")
        cursor.execute(f"{connection.ops.explain_query_prefix()} {made[0]['sql']}")
        assert "username_in_any_case" in str(cursor.fetchall())


def test_someone_who_lacks_a_bound_attribute_is_warned_of(world, capsys):
    call_command("adduser", "anna", "--group", "customers")
    assert "anna has no customer_id, and will not get the tools" in capsys.readouterr().out
    call_command("adduser", "anna", "--attr", "customer_id=C-2")
    assert "will not get" not in capsys.readouterr().out


def test_two_stored_names_that_differ_only_in_case_can_each_be_changed(world):
    users = [User.objects.create_user(name) for name in ("Anna", "anna")]
    call_command("adduser", "Anna", "--staff")
    page = Page(signed_in(world), f"/admin/tools_admin/user/{users[1].pk}/change/")
    page.press(email="anna@example.com")
    stored = User.objects.filter(username__iexact="anna").order_by("pk")
    assert list(stored.values_list("is_staff", "email")) == [
        (True, ""),
        (False, "anna@example.com"),
    ]
