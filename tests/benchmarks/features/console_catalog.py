"""The console's rows for the catalog: sources, tools, agents, their versions, and scenarios."""

import json
import random

from django.core.files.uploadedfile import SimpleUploadedFile

from audit import log
from chat.models import Attempt, Scenario
from chat.scenarios import runs
from chat.scenarios.fixtures import Side
from tests.benchmarks.big_data import insert
from tests.benchmarks.features.console_site import WORDS, add_users, prose
from tests.support import catalogs
from tools_admin.catalog import sync_sources, versions
from tools_admin.models import Agent, Document, Source, Tool, User
from tools_admin.sources import openapi

VERBS = {"get": "GET", "list": "GET", "create": "POST", "update": "PUT", "cancel": "DELETE"}
NOUNS = [word for word in WORDS if word.isascii()]
LIVE, DRAFTED = "This is now live", "The draft is saved"


def properties(count):
    kinds = [
        {"type": "string", "maxLength": 80},
        {"type": "integer", "minimum": 1, "maximum": 100},
        {"type": "string", "enum": ["new", "paid", "sent", "returned"]},
        {"type": "array", "items": {"type": "string", "format": "date"}},
        {"type": "object", "properties": {"city": {"type": "string"}, "zip": {"type": "string"}}},
    ]
    return {
        f"{NOUNS[number % len(NOUNS)]}_{number}": kinds[number % len(kinds)]
        | {"description": prose(8)}
        for number in range(count)
    }


def tool_entry(number, parameters=None):
    verb, noun = list(VERBS)[number % len(VERBS)], random.choice(NOUNS)
    effect = "read" if VERBS[verb] == "GET" else "write"
    name, path = f"{verb}_{noun}_{number}", f"/{noun}/{number}"
    entry = catalogs.tool(name, effect, VERBS[verb], path, **parameters or properties(4))
    return entry | {"description": prose(25)}


def operations(site, count):
    """A source, and an OpenAPI document for it."""
    paths = {}
    for number in range(count):
        tool = tool_entry(number)
        operation = {"operationId": tool["name"], "summary": tool["description"]}
        operation["tags"] = [random.choice(NOUNS)]
        operation["parameters"] = [
            {"name": name, "in": "query", "schema": schema}
            for name, schema in tool["parameters"]["properties"].items()
        ]
        paths[tool["request"]["path"]] = {tool["request"]["method"].lower(): operation}
    document = {"openapi": "3.0.3", "info": {"title": "Big", "version": "1"}, "paths": paths}
    source, content = Source.objects.get(), json.dumps(document).encode()
    sync_sources.remember(log.COMMAND_LINE, source, openapi.read(content).proposals)
    return f"/admin/catalog/source/{source.pk}/", content


def imported_operations(site, count):
    made = operations(site, count)
    sync_sources.take(log.COMMAND_LINE, Source.objects.get())
    return made


def documents(site, count):
    site.world.import_catalog({"sources": [{"name": "handbook", "kind": "documents"}]})
    source = Source.objects.get(name="handbook")
    same = {"source_id": source.pk, "size": 40_000, "status": "done", "passages": 30}
    insert(Document, [same | {"name": f"{prose(3)}{number}.pdf"} for number in range(count)])
    return f"/admin/catalog/source/{source.pk}/documents/"


def time_sources(site):
    def read(made):
        upload = SimpleUploadedFile("api.json", made[1])
        return site.post(made[0], {"press": "read", "document": upload}, "Pick operations")

    def pick(made):
        keys = [entry.key for entry in sync_sources.compare(Source.objects.get())]
        return site.post(made[0], {"press": "pick", "key": keys}, "Review new tools")

    def review(made):
        keys = list(Tool.objects.filter(reviewed=False).values_list("pk", flat=True))
        return site.press(made[0], "review", "Tools switched on", tool=keys)

    row = site.rows(operations, "operations", 10, 300)
    row("A source", lambda made: site.get(made[0], "Pick operations"))
    row("Reading a source's document", read, changes=True, runs=1)
    row("Importing a source's operations", pick, changes=True, runs=1)
    row = site.rows(imported_operations, "operations", 10, 300)
    row("A source with new tools", lambda made: site.get(made[0], "Review new tools"))
    row("Switching new tools on", review, changes=True, runs=1)
    row = site.rows(documents, "documents", 10, 2000)
    row("List of documents", lambda url: site.get(url, ".pdf"))


def set_agent(site, tools):
    """An agent with these tools, of which every twentieth is offered only after another."""
    names = [tool["name"] for tool in tools]
    after = dict(zip(names[1::20], names[::20], strict=False))
    agent = catalogs.shop("")["agents"][0] | {
        "instructions": " ".join(prose(14) for _ in range(30))
    }
    agent |= {"tools": names, "after": after}
    site.world.import_catalog({"tools": tools, "agents": [agent]})
    return Tool.objects.get(name=names[0]), Agent.objects.get()


def address_of(target):
    return f"/admin/catalog/{versions.kind_of(target)}/{target.pk}/"


def many_tools(site, count):
    tool, agent = set_agent(site, list(map(tool_entry, range(count))))
    for _ in range(20):
        words = agent.live.definition.instructions.split()
        words.insert(random.randrange(len(words)), prose(6))
        changed = agent.live.definition.model_copy(update={"instructions": " ".join(words)})
        versions.publish(log.COMMAND_LINE, agent, changed)
    return address_of(tool), address_of(agent)


def one_tool(site, parameters):
    """With ten versions."""
    tool, _agent = set_agent(site, [tool_entry(2, parameters)])
    for _ in range(9):
        changed = tool.live.definition.model_copy(update={"description": prose(25)})
        versions.publish(log.COMMAND_LINE, tool, changed)
    return address_of(tool)


def many_parameters(site, count):
    return one_tool(site, properties(count))


def many_values(site, count):
    values = [f"{random.choice(WORDS)}-{number}" for number in range(count)]
    return one_tool(site, {"category": {"type": "string", "enum": values}})


def time_editors(site):
    def roll_back(url):
        return site.press(f"{url}versions/", "", "is live again", f"{url}act/", back_to=2)

    row = site.rows(many_tools, "tools", 5, 100)
    row("List of tools", lambda _: site.get("/admin/tools_admin/tool/", "customers"))
    row("List of agents", lambda _: site.get("/admin/tools_admin/agent/", "support"))
    row("List of sources", lambda _: site.get("/admin/tools_admin/source/", "shop"))
    row("Tool editor with lint", lambda made: site.get(made[0], "Parameters"))
    row("Dashboard", lambda _: site.get("/admin/"))
    row("Before renaming a tool", lambda made: site.get(f"{made[0]}rename/"))
    row("Before removing a tool", lambda made: site.get(f"{made[0]}remove/"))
    row("Agent editor", lambda made: site.get(made[1], "Instructions"))
    row("An agent's versions", lambda made: site.get(f"{made[1]}versions/", "Version 20"))
    row(
        "Publishing an agent",
        lambda made: site.press(made[1], "publish", LIVE, title="Help"),
        changes=True,
    )
    row("Rolling an agent back", lambda made: roll_back(made[1]), changes=True)
    for fill, unit, small, usual in [
        (many_parameters, "parameters", 2, 15),
        (many_values, "values", 5, 500),
    ]:
        row = site.rows(fill, unit, small, usual)
        row("Tool editor", lambda url: site.get(url, "Parameters"))
        row("A tool's preview", lambda url: site.press(url, "", "tokens", f"{url}preview/"))
        row("A tool's versions", lambda url: site.get(f"{url}versions/", "Version 10"))
        row(
            "Saving a tool's draft",
            lambda url: site.press(url, "draft", DRAFTED, description=prose(25)),
            changes=True,
        )


def scenarios(site, count):
    """For an agent with 50 tools, as ten users, with a run in which each was tried three times."""
    tools = list(map(tool_entry, range(50)))
    tool, agent = set_agent(site, tools)
    users = add_users(10, attributes={"customer_id": "C-2"})
    for user in User.objects.filter(pk__in=users):
        user.groups.set(site.world.customer.groups.all())
    keys = agent.live.definition.tools
    rows = []
    for number in range(count):
        content = {"name": f"{prose(4)} {number}", "say": prose(15)}
        content["expect"] = [{"tool": random.choice(keys)}]
        whose = {"agent_id": agent.pk, "user_id": random.choice(users)}
        rows.append(whose | {"name": content["name"], "content": content})
    insert(Scenario, rows)
    plan = runs.plan_for(Scenario.objects.all(), [Side()])
    run = runs.start(site.admin, "support", plan, [Side()], 3)
    end_attempts(run)
    return address_of(tool), run.pk


def end_attempts(run):
    trace = [{"role": "user", "text": prose(200)}]
    run.attempts.update(status="passed", trace=trace, choices=[["a", "a"]], tokens=900, steps=2)
    failed = list(run.attempts.values_list("pk", flat=True))[::17]
    run.attempts.filter(pk__in=failed).update(status="failed", problem={"sentence": "No call."})
    runs.end_if_over(run)


def time_scenarios(site):
    def publish(made):
        return site.press(made[0], "publish", "progress", description=prose(25))

    def gate(made):
        publish(made)()
        end_attempts(Attempt.objects.last().run)
        return site.get(f"{made[0]}gate/", "Draft")

    row = site.rows(scenarios, "scenarios", 3, 100)
    row("List of scenarios", lambda _: site.get("/admin/scenarios/", "support"))
    row("A run's results", lambda made: site.get(f"/admin/scenarios/runs/{made[1]}/", "Live"))
    row(
        "Starting a run",
        lambda _: site.post("/admin/scenarios/runs/", {"repeat": 3}, "progress"),
        changes=True,
    )
    row("Publishing through the gate", publish, changes=True)
    row("The gate's results", gate, changes=True)


def time_rows(site):
    time_sources(site)
    time_editors(site)
    time_scenarios(site)
