from contextlib import contextmanager

import pytest
from django.test import Client

from agentsite.messengers import config
from agentsite.messengers.models import Link
from tests.support.messengers import FakeSlack, FakeTelegram


@pytest.fixture
def running(settings, monkeypatch):
    @contextmanager
    def running(kind):
        with kind() as fake:
            for name, value in fake.variables.items():
                monkeypatch.setenv(name, value)
            settings.AGENTSITE_MESSENGERS = {"slack": config.slack(), "telegram": config.telegram()}
            bot, client = settings.AGENTSITE_MESSENGERS[fake.name], Client(enforce_csrf_checks=True)
            fake.post = lambda path, body, kind, headers: client.post(
                path, body, kind, headers=headers
            )
            fake.link = lambda user, number=0: Link.objects.create(
                user=user,
                service=fake.name,
                realm=bot.realm,
                account=fake.accounts[number],
                name="kim_lee",
            )
            yield fake
        assert fake.violations == []

    return running


@pytest.fixture(params=[FakeSlack, FakeTelegram], ids=["slack", "telegram"])
def bot(request, running):
    with running(request.param) as fake:
        yield fake


@pytest.fixture
def slack(running):
    with running(FakeSlack) as fake:
        yield fake


@pytest.fixture
def telegram(running):
    with running(FakeTelegram) as fake:
        yield fake
