import gzip
import json

import pytest
from django.core.management import CommandError

from tests.support.forms import Page, words
from tests.support.mcp_server import McpServer, tool
from tools_admin.models import Source, Tool

OPERATIONS = {
    "/issues": {"get": ("listIssues", "issue"), "post": ("createIssue", "issue")},
    "/issues/all": {"delete": ("deleteIssues", "issue")},
    "/admin/users": {"get": ("listUsers", "admin")},
}


@pytest.fixture
def run_import(world, command, tmp_path):
    paths = {
        path: {method: {"operationId": name, "tags": [tag]} for method, (name, tag) in item.items()}
        for path, item in OPERATIONS.items()
    }
    (file := tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": paths}))
    target = ["--source", "tracker", "--base-url", world.service.url]
    return lambda *more: command("openapi", "import", file, *target, *more)


def imported():
    return Tool.objects.exclude(operation="").order_by("name")


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("--include issue --exclude DELETE", "create_issue list_issues"),
        ("--include /admin/* --include name:create_*", "create_issue list_users"),
        ("--exclude tag:issue", "list_users"),
        ("--include method:get --exclude *users", "list_issues"),
    ],
)
def test_patterns_pick_operations(run_import, options, names):
    assert f"Left out by the filter: {4 - len(names.split())}." in run_import(*options.split())
    assert list(map(str, imported())) == names.split()


def test_a_pattern_that_matches_nothing_imports_nothing(run_import):
    with pytest.raises(CommandError, match="No operation matches amdin, so none"):
        run_import("--exclude", "amdin")
    assert not imported()


def test_later_imports_respect_filters_renames_and_removals(run_import, command, staff):
    run_import()
    command("catalog", "rename", "source", "tracker", "forge")
    command("catalog", "rename", "tool", "list_issues", "find_issues")
    command("catalog", "remove", "tool", "list_users")
    assert "0 gone" in run_import("--include", "POST")
    said = run_import()
    assert "0 new (switched off), 0 changed (as drafts), 0 renewed for review, 3 the same" in said
    assert "removed  GET /admin/users" in said
    assert [one.flag for one in imported()] == [""] * 3

    page = Page(staff, f"/admin/catalog/source/{Source.objects.get(name='forge').pk}/")
    assert "switched off: 1." in page.press("pick", key="GET /admin/users")
    sent = page.values | {"tool": str(imported().get(name="list_users").pk)}
    for _ in range(2):
        assert "Tools switched on: 1." in page.press("review", sent)


def test_lint_is_for_what_is_on_unless_asked(run_import, command, staff):
    run_import("--include", "list_users")
    assert "list_users" not in command("catalog", "lint")
    assert "list_users" in command("catalog", "lint", "--all")
    address = f"/admin/catalog/tool/{imported().get().pk}/"
    assert staff.get(address).context["findings"] == {}
    assert "Show lint" in words(staff.get(address))
    assert staff.get(f"{address}?lint").context["findings"]


def test_a_tool_that_waits_for_review_is_listed_once(run_import, staff):
    run_import("--include", "list_users")
    address = f"/admin/catalog/source/{Source.objects.get(name='tracker').pk}/"
    answer = staff.get(address, headers={"Accept-Encoding": "gzip"})
    to_review, to_pick = gzip.decompress(answer.content).decode().split('id="operations"')
    assert (to_review.count("<tr hidden"), to_pick.count('name="key"')) == (1, 3)
    assert "list_users" in to_review
    assert "list_users" not in to_pick
    assert answer["Content-Encoding"] == "gzip"


def test_patterns_pick_an_mcp_servers_tools_by_either_name(world, command):
    with McpServer() as server:
        server.tools = [tool(name) for name in ["files.read", "files.write", "list_dirs", "drop"]]
        world.import_catalog({"sources": [{"name": "disk", "kind": "mcp", "base_url": server.url}]})
        with pytest.raises(CommandError, match="No operation matches method:get, so none"):
            command("mcp", "sync", "disk", "--include", "method:get")
        assert not imported()
        options = ["--include", "files.*", "--include", "LIST_*", "--exclude", "name:files_write"]
        assert "Left out by the filter: 2." in command("mcp", "sync", "disk", *options)
        assert "0 gone" in command("mcp", "sync", "disk", "--include", "drop")
    assert [(one.operation, one.flag) for one in imported()] == [
        ("drop", ""),
        ("files.read", ""),
        ("list_dirs", ""),
    ]
