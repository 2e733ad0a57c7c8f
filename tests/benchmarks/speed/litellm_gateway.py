"""LiteLLM's MCP gateway in front of the benchmark's service, from an environment of its own."""

import json
import secrets
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.waiting import until

PROGRAM = Path(sys.prefix) / "litellm" / "bin" / "litellm"
PATH, TOOL = "/mcp/", "orders-fetch_order"
# What it would otherwise download.
LOCAL = [
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
]


def write_config(folder, service_url, key):
    order_id = {"name": "order_id", "in": "path", "required": True, "schema": {"type": "string"}}
    operation = {"operationId": "fetch_order", "parameters": [order_id], "responses": {}}
    document = {
        "openapi": "3.0.0",
        "info": {"title": "Orders", "version": "1"},
        "paths": {"/orders/{order_id}": {"get": operation}},
    }
    (folder / "orders.json").write_text(json.dumps(document))
    config = {
        "general_settings": {"master_key": key},
        "litellm_settings": {"telemetry": False},
        "mcp_servers": {"orders": {"url": service_url, "spec_path": str(folder / "orders.json")}},
    }
    (folder / "config.yaml").write_text(json.dumps(config))


@contextmanager
def running(folder, service_url):
    """Yields its process, its address and its key."""
    write_config(folder, service_url, key := f"sk-{secrets.token_hex(16)}")
    env = {f"LITELLM_LOCAL_{name}": "True" for name in LOCAL}
    env |= {"HOME": str(folder), "HF_HUB_OFFLINE": "1", "LITELLM_LOG": "ERROR"}
    command = [PROGRAM, "--config", "config.yaml", "--host", "127.0.0.1", "--port", "0"]
    with (
        (log := folder / "log").open("w") as output,
        psutil.Popen(command, cwd=folder, env=env, stdout=output, stderr=subprocess.STDOUT) as one,
    ):

        def port():
            assert one.poll() is None, log.read_text()
            listening = (each for each in one.net_connections() if each.status == "LISTEN")
            return next((each.laddr.port for each in listening), None)

        try:
            yield one, f"http://127.0.0.1:{until(port, 600)}", key
        finally:
            one.kill()
