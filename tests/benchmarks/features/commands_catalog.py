"""The rows for what administrators take in and out: tools, documents and scenarios."""

import json
import random
import time
from itertools import product
from types import SimpleNamespace

from audit import log
from chat.scenarios.formats import scenario_file
from tests.benchmarks.features.timing import is_wanted
from tests.support import catalogs, mcp_raw, sample_files
from tests.support.scripted import calls, say
from tools_admin.catalog import importer
from tools_admin.files.yaml_writer import as_yaml
from tools_admin.models import Document, Source, Tool

VERBS = {"get": "GET", "list": "GET", "create": "POST", "change": "PATCH", "cancel": "DELETE"}
AREAS = ["retail", "trade", "club", "travel", "repair", "rental", "loan", "gift", "legal", "event"]
WORDS = """order invoice refund parcel ticket booking voucher account address payment card claim
contract device discount driver fee lead licence member message note offer plan policy price quote
receipt report review route seat shift store supplier task tax visit wallet warranty"""
THINGS = WORDS.split()


def operations(bench, count):
    every = list(product(AREAS, THINGS, VERBS))
    for area, thing, verb in every[:count]:
        fields = {
            f"{name}_code": {"type": "string", "description": bench.prose(1), "maxLength": 40}
            for name in random.sample(THINGS, random.randint(1, 4))
        }
        if verb == "create":
            line = {"type": "object", "properties": fields | {"count": {"type": "integer"}}}
            fields = {"lines": {"type": "array", "items": line}}
        yield SimpleNamespace(
            name=f"{verb}_{area}_{thing}",
            method=VERBS[verb],
            path=f"/{area}/{thing}s/{verb}",
            description=bench.prose(2),
            parameters={"type": "object", "properties": fields},
        )


def catalog_file(bench, count):
    tools = [
        {"name": one.name, "source": "shop", "description": one.description}
        | {"request": {"method": one.method, "path": one.path}, "parameters": one.parameters}
        | {"grants": [*catalogs.CUSTOMERS, f"group:team{number % 20}"]}
        for number, one in enumerate(operations(bench, count))
    ]
    agent = catalogs.shop("")["agents"][0] | {"tools": [one["name"] for one in tools]}
    return bench.write(f"catalog{count}.yaml", as_yaml({"tools": tools, "agents": [agent]}))


def catalog(bench, count):
    importer.import_file(log.COMMAND_LINE, path := catalog_file(bench, count))
    return path


def time_catalog(bench):
    def command(*words, says):
        return lambda _: bench.command("catalog", *words, says=says)

    def importing(says):
        return lambda path: bench.command("catalog", "import", path, says=says)

    def page(kind, name, action, posted, says):
        def prepare(_):
            row = {"tool": Tool, "source": Source}[kind].objects.get(name=name)
            return bench.page(f"/admin/catalog/{kind}/{row.pk}/{action}", posted, says=says)

        return prepare

    def exporting_an_agent(_):
        address = f"/admin/catalog/agent/{bench.world.conversation.agent_id}/export/?download"
        return bench.page(address, says=used)

    def asking(_):
        bench.model.respond_with(lambda _: say("It has shipped."))
        return bench.command("ask", "--user", "customer", "Where is my parcel?", says="shipped")

    sizes, used = ("tools", 10, 200), "get_retail_order"
    bench.rows(catalog_file, *sizes)("Importing a catalog", "command", importing("tool.created"))
    row = bench.rows(catalog, *sizes)
    row("Importing a catalog again", "command", importing("Changes made: 0."))
    row("Exporting the catalog", "command", command("export", says=used))
    row("Exporting an agent", "page", exporting_an_agent)
    row("Linting the catalog", "command", command("lint", says="Errors: 0."))
    row("Renaming a source", "command", command("rename", "source", "shop", "store", says="now"))
    row("Renaming a tool", "page", page("tool", used, "rename/", {"name": "find"}, "find"))
    row("Removing a tool", "command", command("remove", "tool", used, "--yes", says="removed"))
    row(
        "What depends on a source",
        "page",
        page("source", "shop", "remove/", None, "It is removed too"),
    )
    row("Asking", "command", asking)


def import_openapi(bench, path, source="api"):
    options = ["--source", source, "--base-url", bench.service.url]
    return bench.command("openapi", "import", path, *options, says="0 gone")


def api_file(bench, count):
    paths, schemas = {}, {}
    for one in operations(bench, count):
        operation = {"operationId": one.name, "description": one.description}
        if one.method in {"GET", "DELETE"}:
            fields = one.parameters["properties"].items()
            operation["parameters"] = [{"name": k, "in": "query", "schema": v} for k, v in fields]
        else:
            schemas[one.name], shared = one.parameters, {"$ref": f"#/components/schemas/{one.name}"}
            operation["requestBody"] = {"content": {"application/json": {"schema": shared}}}
        paths[one.path] = {one.method.lower(): operation}
    document = {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}
    return bench.write(f"api{count}.json", json.dumps(document))


def api(bench, count):
    import_openapi(bench, path := api_file(bench, count))()
    return path


def mcp_source(bench, count):
    source = {"name": "notes", "kind": "mcp", "base_url": bench.service.url}
    bench.world.import_catalog({"sources": [source]})
    return [
        {"name": one.name, "description": one.description, "inputSchema": one.parameters}
        for one in operations(bench, count)
    ]


def time_sources(bench):
    def listing(action):
        def prepare(tools):
            mcp_raw.misbehave(bench.service, lambda asked: mcp_raw.reply(asked, {"tools": tools}))
            return action(tools[0]["name"])

        return prepare

    def importing(path):
        return import_openapi(bench, path)

    def reading(name):
        address = f"/admin/catalog/source/{Source.objects.get(name='notes').pk}/"
        return bench.page(address, {"press": "read"}, says=name)

    sizes = ("operations", 10, 200)
    bench.rows(api_file, *sizes)("Importing OpenAPI", "command", importing)
    bench.rows(api, *sizes)("Importing OpenAPI again", "command", importing)
    row = bench.rows(mcp_source, "tools", 10, 200)
    sync = bench.command("mcp", "sync", "notes", says="0 gone")
    row("Reading an MCP server's tools", "command", listing(lambda _: sync))
    row("Reading an MCP server's tools", "page", listing(reading))
    bench.service.reset()


def time_real_documents(bench):
    """Each has one size, so these are lines of their own."""
    for path in sorted(bench.data.glob("openapi/*/*.[jy][sa][om][nl]")):
        if is_wanted(name := f"Importing OpenAPI of {path.parent.name}"):
            bench.empty.restore()
            before, seconds = Tool.objects.count(), []
            for _ in range(2):
                began = time.perf_counter()
                import_openapi(bench, path)()
                seconds.append(time.perf_counter() - began)
            made = Tool.objects.count() - before
            print(f"{name}: {made} tools in {seconds[0]:.1f} s, again in {seconds[1]:.1f} s")


def folder_of_documents(bench, count):
    bench.world.import_catalog({"sources": [{"name": "help", "kind": "documents"}]})
    for number in range(count):
        name = f"help{count}/{AREAS[number % 10]}/{number}"
        paragraphs = [bench.prose(5) for _ in range(random.randint(2, 14))]
        if number % 10 == 3:
            bench.write(f"{name}.docx", sample_files.word(*paragraphs))
        else:
            parts = (f"## {random.choice(THINGS)}\n\n{text}\n\n" for text in paragraphs)
            bench.write(f"{name}.md", "".join(parts))
    return f"help{count}"


def documents(bench, count):
    folder = folder_of_documents(bench, count)
    bench.command("documents", "add", "help", folder, says=f" {count} added")()
    return folder


def time_documents(bench):
    def adding(says):
        return lambda folder: bench.command("documents", "add", "help", folder, says=says)

    def removing(_):
        names = Document.objects.values_list("name", flat=True)
        return bench.command("documents", "remove", "help", *names, says="Removed")

    sizes, listing = ("documents", 2, 20), bench.command("documents", "list", "help", says=".md")
    bench.rows(folder_of_documents, *sizes)("Adding documents", "command", adding("Added"))
    row = bench.rows(documents, *sizes)
    row("Adding documents again", "command", adding(" 0 added, 0 replaced"))
    row("Listing documents", "command", lambda _: listing)
    row("Removing documents", "command", removing)


def file_of_scenarios(bench, count):
    """For an agent with 15 tools, in a catalog of 200."""
    catalog(bench, 200)
    others = Tool.objects.order_by("-pk").values_list("name", flat=True)[:14]
    bench.world.set_agent(tools=["get_order", *others])
    entries = [
        {"name": f"{random.choice(THINGS)} {number}", "agent": "support", "user": "customer"}
        | {"say": f"{bench.prose(1)} Where is A-1?", "answer_has": "shipped"}
        | {"expect": [{"tool": "get_order", "arguments": {"order_id": "A-1"}, "result": result}]}
        for number in range(count)
        for result in [{"items": [{"name": bench.prose(1), "count": n} for n in range(3)]}]
    ]
    return bench.write(f"scenarios{count}.yaml", as_yaml({"scenarios": entries}))


def scenarios(bench, count):
    scenario_file.import_file(log.COMMAND_LINE, file_of_scenarios(bench, count))


def run_scenarios(bench, *options):
    def answer(body):
        is_answered = body["messages"][-1]["role"] == "tool"
        return say("It has shipped.") if is_answered else calls(("get_order", {"order_id": "A-1"}))

    bench.model.reset()
    bench.model.respond_with(answer)
    return bench.command("scenarios", "run", *options, says="passed")


def recorded_scenarios(bench, count):
    scenarios(bench, count)
    run_scenarios(bench)()


def time_scenarios(bench):
    def uploading(path):
        return bench.page("/admin/scenarios/import/", {"file": path.open("rb")}, says="imported:")

    def importing(path):
        return bench.command("scenarios", "import", path, says="Imported")

    sizes = ("scenarios", 3, 30)
    row = bench.rows(file_of_scenarios, *sizes)
    row("Importing scenarios", "command", importing)
    row("Importing scenarios", "page", uploading)
    row, first = bench.rows(scenarios, *sizes), "Where is A-1?"
    row(
        "Exporting scenarios", "command", lambda _: bench.command("scenarios", "export", says=first)
    )
    row("Exporting scenarios", "page", lambda _: bench.page("/admin/scenarios/export/", says=first))
    row = bench.rows(recorded_scenarios, *sizes)
    row("Replaying scenarios", "command", lambda _: run_scenarios(bench, "--replay"))


def time_all(bench):
    time_catalog(bench)
    time_sources(bench)
    time_real_documents(bench)
    time_documents(bench)
    time_scenarios(bench)
