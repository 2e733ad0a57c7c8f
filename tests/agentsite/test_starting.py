"""What a command loads. Each library named here would add a noticeable wait to every one."""

import subprocess
import sys

import pytest
from django.contrib import admin
from django.core.management import call_command
from django.urls import reverse

UNUSED = {"boto3", "celery", "daphne", "mcp", "numpy", "openai", "psycopg", "qrcode", "redis"}
UNUSED |= {"jwt", "ninja", "slack_sdk", "unfold.admin"}
UNUSED |= {"agentsite.urls", "chat.migrations.0001_initial"}


@pytest.mark.slow
def test_a_command_loads_only_what_it_needs_and_leaves_all_in_the_databases_file(site):
    listed = site.run("adduser", "ann", PYTHONVERBOSE="1").stderr.splitlines()
    loaded = {line.split("'")[1] for line in listed if line.startswith("import '")}
    assert "agentsite.management.commands.adduser" in loaded
    assert not loaded & UNUSED
    assert [file.name for file in site.data.glob("db.*")] == ["db.sqlite3"]


def test_a_server_without_redis_does_not_load_its_client():
    code = "import sys, agentsite.asgi, agentsite.server.run; sys.exit('redis' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_consoles_pages_pass_djangos_checks():
    reverse("admin:index")
    assert admin.site._registry
    call_command("check", fail_level="WARNING")
