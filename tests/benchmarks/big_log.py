"""Pages and commands with a million audit events: python -m tests.benchmarks.big_log [URL ...]

For PostgreSQL, `source .ci/services` and set AGENTSITE_TEST_ON_POSTGRESQL=1.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import django
import psutil
from django.apps import apps

from tests.support.site import AGENTSITE

EVENTS, CONVERSATIONS, USERS, RUNS = 1_000_000, 100_000, 10_000, 5
COMMANDS = ["verify", "export", "export --format csv", "export --tool support"]
LONG_AGO, A_MONTH_AGO = (datetime.now(UTC).date() - timedelta(days) for days in [89, 30])
AUDIT_FILTERS = [
    *["", "text=nowhere", "tool=support&text=nowhere", "status=expired", "status=done"],
    *["user=user7", "user=approver", "user=(system)", "tool=refund", "tool=support"],
    *["until=2020-01-01", "since=2020-01-01", f"since={LONG_AGO}&until={A_MONTH_AGO}"],
]
PAGES = [
    *(f"/admin/?days={days}" for days in [30, 90, 7]),
    *(f"/admin/usage/?by={group}" for group in ["user", "agent", "model", "day"]),
    f"/admin/usage/?by=user&since={LONG_AGO}",
    "/admin/usage/?by=user&model=small&page=20",
    "/admin/usage/?by=day&user=user7",
    "/admin/usage/export.csv",
    *(f"/admin/audit/?{query}" for query in AUDIT_FILTERS),
    *(
        f"/admin/{page}/"
        for page in ["audit/turn/500", "audit/event/500", "approvals", "models", "scenarios"]
    ),
    *(
        f"/admin/tools_admin/{kind}/"
        for kind in ["tool", "agent", "source", "user", "user/5/change"]
    ),
    *(f"/admin/catalog/tool/3/{tab}" for tab in ["", "usage/", "rules/", "versions/"]),
    *["/admin/chat/budget/", "/admin/auth/group/", "/admin/catalog/rights/", "/accounts/me/"],
    *["/", "/chat/list/?q=nowhere"],
]


def big_site(events=EVENTS):
    """Fill a new site, and return a client that is signed in with every right."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.db import connection
    from django.test import Client

    from agentsite.server import startup
    from chat.models import Conversation
    from tests.benchmarks.big_data import fill_log, fill_spend
    from tests.support.service import Service
    from tests.support.world import World
    from tools_admin.access import roles
    from tools_admin.models import User

    random.seed(1)
    startup.prepare(check_keys=True)
    with Service() as service, tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), None, service)
    people = User.objects.bulk_create(User(username=f"user{number}") for number in range(USERS))
    fill_log(people, events, events * CONVERSATIONS // EVENTS)
    fill_spend(people)
    if connection.vendor == "postgresql":  # As autovacuum would have, over those days.
        connection.cursor().execute("VACUUM ANALYZE")
    client = Client(headers={"Host": "localhost"})
    admin = world.add_user("admin", roles.ADMINISTRATORS, roles.APPROVERS, "customers", staff=True)
    own = Conversation.objects.values_list("pk", flat=True)[:1000]
    Conversation.objects.filter(pk__in=own).update(user=admin, title="A title")
    client.force_login(admin)
    return client


def time_pages(client, urls):
    from django.db import connection

    client.get("/healthz")  # So that importing the site's code is not counted.
    print("  first   median")
    for url in urls:
        times = []
        for _ in range(RUNS):
            connection.close()  # SQLite's own cache goes with it.
            began = time.perf_counter()
            assert client.get(url).status_code == 200
            times.append((time.perf_counter() - began) * 1000)
        print(f"{times[0]:4.0f} ms  {statistics.median(times):4.0f} ms  {url}")


def time_command(words):
    """Memory is sampled, because a child's own peak would start from this process's."""
    began, sizes = time.perf_counter(), []
    command = [AGENTSITE, "audit", *words.split()]
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "agentsite.settings"}
    with psutil.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            sizes.append(process.memory_info().rss / 1e6)
            time.sleep(0.2)
    assert process.returncode == 0
    seconds, halfway = time.perf_counter() - began, sizes[len(sizes) // 2]
    print(f"{seconds:4.0f} s  {halfway:.0f} MB halfway, {max(sizes):.0f} MB at most  audit {words}")


def main():
    client = big_site()
    for name in ["audit.Event", "audit.Spend", "chat.Conversation", "chat.Turn", "chat.Call"]:
        print(f"{apps.get_model(name).objects.count():9,} {name}")
    own = apps.get_model("chat.Conversation").objects.filter(user__username="admin").first()
    time_pages(client, sys.argv[1:] or [*PAGES, f"/chat/{own.pk}/"])
    for words in [] if sys.argv[1:] else COMMANDS:
        time_command(words)


if __name__ == "__main__":
    main()
