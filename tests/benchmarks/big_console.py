"""Time the console with 10,000 users and 500 tools: python -m tests.benchmarks.big_console"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import django

USERS, TOOLS, GROUPS, RUNS = 10_000, 500, 50, 5


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.contrib.auth.models import Group
    from django.test import Client

    from agentsite.server import startup
    from tests.support import catalogs
    from tests.support.service import Service
    from tests.support.world import World
    from tools_admin.access import roles
    from tools_admin.models import Agent, Tool, User

    startup.prepare(check_keys=True)
    with Service() as service, tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), None, service)
        tools = [
            catalogs.tool(f"read_{number}", "read", "GET", "/", order_id=catalogs.ORDER_ID)
            | {"grants": [f"group:team{number % GROUPS}"]}
            for number in range(TOOLS)
        ]
        world.import_catalog({"tools": tools})
    users = User.objects.bulk_create(User(username=f"user{number}") for number in range(USERS))
    for number in range(GROUPS):
        Group.objects.get(name=f"team{number}").user_set.add(*users[number::GROUPS])
    tool = Tool.objects.get(name="read_0")
    tool.users.add(*users[:1000])

    client = Client(headers={"Host": "localhost"})
    client.force_login(world.add_user("admin", roles.ADMINISTRATORS, staff=True))
    for url in [
        "/admin/catalog/rights/?who=user&rows=400&columns=30",
        "/admin/catalog/rights/?who=group",
        f"/admin/catalog/rights/user/{users[0].pk}/{tool.pk}/why/",
        f"/admin/catalog/tool/{tool.pk}/",
        f"/admin/tools_admin/tool/{tool.pk}/change/",
        f"/admin/catalog/agent/{Agent.objects.get().pk}/",
        "/admin/tools_admin/tool/",
    ]:
        times = []
        for _ in range(RUNS):
            began = time.perf_counter()
            assert client.get(url).status_code == 200
            times.append(time.perf_counter() - began)
        print(f"{statistics.median(times) * 1000:6.0f} ms  {url}")


if __name__ == "__main__":
    main()
