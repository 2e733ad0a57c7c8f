"""The examples in docs/signing-tokens.md, run as they are printed."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from types import ModuleType

import pytest
from django.test import Client, override_settings

from audit import log
from tests.support import needs
from tests.support.websites import ORIGIN, SECRET, Session
from tools_admin.catalog import importer

PAGE = Path(__file__).parents[3] / "docs/signing-tokens.md"
# Serves the example's handler, and asks it as nobody and as a user.
NODE_HOST = """
import { createServer } from "node:http";
const users = { "/ann": { id: 7, name: "Анна O'Neil", email: "ann@example.com" } };
const server = createServer((request, response) => {
  chatToken(Object.assign(request, { user: users[request.url] }), response);
}).listen(0, "127.0.0.1", async () => {
  const get = (path) => fetch(`http://127.0.0.1:${server.address().port}${path}`);
  const [nobody, ann] = [await get("/"), await get("/ann")];
  console.log(JSON.stringify([nobody.status, ann.headers.get("Cache-Control"), await ann.text()]));
  process.exit();
});
"""


def example(language):
    (code,) = re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(), re.DOTALL)
    return code


@pytest.fixture(autouse=True)
def website(world, monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP_CHAT_SECRET", SECRET)
    (tmp_path / "website.yaml").write_text(example("yaml"))
    importer.import_file(log.COMMAND_LINE, tmp_path / "website.yaml")


def person_of(token):
    person = Session(token, headers={"Origin": ORIGIN}).user
    return person.subject, person.email, person.attributes


def test_the_django_view_signs_in_its_user(world):
    urls, browser = ModuleType("urls"), Client()
    exec(example("python"), vars(urls))
    ann = world.add_user("ann")
    ann.first_name, ann.email = "Анна", "ann@example.com"
    ann.save()
    with override_settings(ROOT_URLCONF=urls):
        assert browser.get("/chat-token").status_code == 204
        browser.force_login(ann)
        response = browser.get("/chat-token")
    assert "no-store" in response["Cache-Control"]
    attributes = {"name": "Анна", "customer_id": str(ann.pk)}
    assert person_of(response.text) == (str(ann.pk), "ann@example.com", attributes)


def test_the_node_handler_signs_in_its_user(tmp_path):
    node = shutil.which("node") or needs.missing("needs Node.js")
    (tmp_path / "host.mjs").write_text(example("js") + NODE_HOST)
    printed = subprocess.check_output([node, tmp_path / "host.mjs"], timeout=60)
    for_nobody, caching, token = json.loads(printed)
    assert (for_nobody, caching) == (204, "no-store")
    attributes = {"name": "Анна O'Neil", "customer_id": "7"}
    assert person_of(token) == ("7", "ann@example.com", attributes)
