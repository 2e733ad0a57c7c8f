"""Checking a socket's sign-in again, since a socket can outlive its session."""

from functools import cached_property
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest
from django.utils import timezone

from audit.lib import instances, sql
from chat.exceptions import Forbidden
from tools_admin.models import User


class SignIn:
    """Django judges it, and is asked again only when the session's row or the user's changes."""

    def __init__(self, request: HttpRequest) -> None:
        self.request, self.key = request, request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        self.judged: Any = None

    @cached_property
    def user_id(self) -> int:
        return int(SessionStore(self.key).get(auth.SESSION_KEY, 0))

    def user(self) -> User:
        """The user as they are now. Raise `Forbidden` if they are no longer signed in."""
        # Read before Django's own reads, so that a change between the two is noticed next time.
        if not (stored := self.user_id and self.stored()):
            raise Forbidden
        if stored != self.judged:
            self.request.session = SessionStore(self.key)
            if auth.get_user(self.request).pk != self.user_id:
                raise Forbidden
            self.judged = stored
        return instances.load(User, stored[0])

    def stored(self) -> list[Any]:
        query = f"""
            SELECT {instances.columns(User, "owner")}, session_data
            FROM tools_admin_user owner, django_session
            WHERE owner.id = %s AND session_key = %s AND expire_date > %s
        """
        return sql.rows(query, self.user_id, self.key, sql.time(timezone.now()))
