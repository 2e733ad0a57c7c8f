"""Gives the site's website this many people, each with their group and an open session."""

import os
import sys
from datetime import timedelta

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "agentsite.settings"
django.setup()

from django.utils import timezone  # noqa: E402

from agentsite.accounts.models import Token  # noqa: E402
from tools_admin.models import User, Website  # noqa: E402

website, end = Website.objects.get(), timezone.now() + timedelta(hours=1)
people = User.objects.bulk_create(
    (
        User(website=website, password="!", subject=str(n), username=f"shop:{n}")
        for n in range(int(sys.argv[1]))
    ),
    batch_size=1000,
)
Member, group = User.groups.through, website.groups.get()
Member.objects.bulk_create((Member(user=one, group=group) for one in people), batch_size=1000)
sessions = (Token(user=one, hash=one.username, expires_at=end) for one in people)
Token.objects.bulk_create(sessions, batch_size=1000)
