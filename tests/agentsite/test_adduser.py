import pytest
from django.core.management import CommandError, call_command

from tools_admin.models import User


@pytest.mark.parametrize("option", ["--deactivate", "--revoke-tokens", "--remove-two-step"])
def test_taking_access_from_a_mistyped_name_is_refused(world, option):
    with pytest.raises(CommandError, match="There is no user called custmer"):
        call_command("adduser", "custmer", option)
    assert not User.objects.filter(username="custmer").exists()


def test_someone_who_lacks_a_bound_attribute_is_warned_of(world, capsys):
    call_command("adduser", "anna", "--group", "customers")
    assert "anna has no customer_id, and will not get the tools" in capsys.readouterr().out
    call_command("adduser", "anna", "--attr", "customer_id=C-2")
    assert "will not get" not in capsys.readouterr().out
