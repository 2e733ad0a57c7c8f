"""The console's rows for people: signing in, users, rights, websites and the account page."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.test import Client

from tests.benchmarks.big_data import insert
from tests.benchmarks.features.console_catalog import set_agent, tool_entry
from tests.benchmarks.features.console_site import add_users
from tests.support import accounts, websites
from tools_admin.models import Tool, User, Website

GROUPS = 50


def many_users(site, count):
    """In 50 groups, with 100 tools. A fiftieth of them are also granted one tool by name."""
    users = add_users(count)
    groups = Group.objects.bulk_create(Group(name=f"team {number}") for number in range(GROUPS))
    members = [{"user_id": user, "group_id": groups[user % GROUPS].pk} for user in users]
    insert(User.groups.through, members)
    tools = [tool_entry(n) | {"grants": [f"group:team {n % GROUPS}"]} for n in range(100)]
    tool, _agent = set_agent(site, tools)
    insert(Tool.users.through, [{"tool_id": tool.pk, "user_id": user} for user in users[::50]])
    User.objects.filter(pk=max(users)).update(password=make_password(accounts.PASSWORD))
    return User.objects.get(pk=max(users)), tool.pk


def sign_in(made):
    """The tests' settings make hashing the password take no time."""

    def action():
        client = Client(headers={"Host": "localhost"})
        assert accounts.sign_in(client, made[0].username.upper()).status_code == 302

    return action


def time_users(site):
    row, rights = site.rows(many_users, "users", 50, 5000), "/admin/catalog/rights/"
    row("Signing in", sign_in)
    row("List of users", lambda _: site.get("/admin/tools_admin/user/", "team"))
    row("List of users", lambda _: site.get("/api/users", "team"), "API")
    row("Finding a user", lambda _: site.get("/admin/tools_admin/user/?q=.49", "team"))
    row("Finding a user", lambda _: site.get("/api/users?search=.49", "team"), "API")
    row("A user", lambda m: site.get(f"/admin/tools_admin/user/{m[0].pk}/change/", "team"))
    row("Rights grid of users", lambda _: site.get(f"{rights}?who=user&rows=999", "Allow"))
    row("Rights grid of groups", lambda _: site.get(rights, "team"))
    row("Why a user may call", lambda m: site.get(f"{rights}user/{m[0].pk}/{m[1]}/why/"))
    row("A tool's rights", lambda m: site.get(f"/admin/tools_admin/tool/{m[1]}/change/", "team"))
    row(
        "Granting a tool",
        lambda m: site.post(f"{rights}user/{m[0].pk}/{m[1]}/", {"right": "deny"}),
        changes=True,
    )
    row(
        "Adding a user",
        lambda _: site.post("/api/users", {"username": "elena.new1"}),
        "API",
        changes=True,
    )


def website_people(site, count):
    websites.set_website(site.world)
    website = Website.objects.get()
    add_users(count, website_id=website.pk)
    return website.pk


def personal_sources(site, count):
    """Each has five of the agent's tools."""
    auth = {"type": "user_token"}
    same = {"base_url": site.world.service.url, "auth": auth}
    site.world.import_catalog({"sources": [same | {"name": f"app{n}"} for n in range(count)]})
    set_agent(site, [tool_entry(n) | {"source": f"app{n % count}"} for n in range(count * 5)])


def time_rows(site):
    time_users(site)
    row = site.rows(website_people, "people", 50, 5000)
    row("List of websites", lambda _: site.get("/admin/websites/", "shop"))
    row("A website", lambda key: site.get(f"/admin/websites/{key}/", "shop"))
    row("A website's people", lambda _: site.get("/admin/tools_admin/user/?website=shop", "@"))
    row = site.rows(personal_sources, "sources to connect", 1, 10)
    row("Account and connections", lambda _: site.get("/accounts/me/", "app0"))
    row("Account and connections", lambda _: site.get("/api/connections", "app0"), "API")
