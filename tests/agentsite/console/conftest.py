import io

import pytest
from django.core.management import call_command

from tests.support.forms import signed_in


@pytest.fixture
def staff(world):
    return signed_in(world)


@pytest.fixture
def command(world):
    def command(*arguments):
        call_command(*map(str, arguments), stdout=(out := io.StringIO()))
        return out.getvalue()

    return command
