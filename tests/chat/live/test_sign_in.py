"""A socket's sign-in, checked again while it is open."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from chat.exceptions import Forbidden
from chat.live.sign_in import SignIn
from tools_admin.models import User


@pytest.fixture
def sign_in(db, client, rf):
    client.force_login(User.objects.create_user("ann", password="a long password"))
    rf.cookies = client.cookies
    checker = SignIn(rf.get("/"))
    assert checker.user().username == "ann"
    return checker


def test_an_unchanged_one_takes_one_query(sign_in, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert sign_in.user().username == "ann"


def test_the_user_is_as_they_are_now(sign_in):
    User.objects.update(is_staff=True)
    assert sign_in.user().is_staff


@pytest.mark.parametrize(
    "end",
    [
        lambda: User.objects.update(password="another"),
        lambda: User.objects.update(is_active=False),
        lambda: Session.objects.all().delete(),
        lambda: Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1)),
        lambda: Session.objects.update(session_data=Session.objects.encode({})),
    ],
    ids=["new password", "deactivated", "signed out", "expired", "emptied"],
)
def test_one_that_has_ended_is_refused_every_time(sign_in, end):
    end()
    for _ in range(2):
        with pytest.raises(Forbidden):
            sign_in.user()


@pytest.mark.parametrize("cookie", ["", "agentsite_session=x", 'agentsite_session="a\\000b"'])
def test_a_visitor_is_refused(db, rf, cookie):
    with pytest.raises(Forbidden):
        SignIn(rf.get("/", HTTP_COOKIE=cookie)).user()
