import json
import sqlite3

import pytest
from playwright.sync_api import expect

from tests.support import needs
from tests.support.pages import button, send, wait_for_status
from tests.support.scripted import calls, say

pytestmark = pytest.mark.slow


def test_from_petstores_document_to_a_reworded_tool_in_the_chat_and_back(demo, service, sign_in):
    document = needs.public_data("openapi") / "petstore" / "openapi.yaml"
    # With scenarios, new tools would wait in the agent's draft. The gate has its own tests.
    with sqlite3.connect(demo.data / "db.sqlite3", timeout=20) as database:
        database.execute("DELETE FROM chat_scenario")
    admin, customer = sign_in(demo, "demo-admin"), sign_in(demo, "demo-customer")

    admin.goto("/admin/tools_admin/source/add/")
    admin.get_by_label("Name", exact=True).fill("petstore")
    admin.get_by_label("Address, such as").fill(service.url)
    admin.get_by_label("Sign-in").select_option(label="Bearer token")
    admin.get_by_label("Secret", exact=True).fill("pet-secret")
    button(admin, "Save").click()
    admin.get_by_label("An OpenAPI document").set_input_files(document)
    button(admin, "Read the document").click()
    admin.get_by_label("GET /pet/findByStatus").check()
    button(admin, "Import the ticked ones").click()
    admin.locator("#review").get_by_label("All").check()
    admin.get_by_label("Add them to the agent").select_option("demo-shop")
    button(admin, "Switch on the ticked ones").click()

    admin.get_by_role("link", name="find_pets_by_status").click()
    admin.locator("[name=name]").fill("get_data")
    expect(admin.locator("#lint-name .alert")).to_be_visible()
    admin.locator("[name=name]").fill("list_pets")
    admin.locator("[name=description]").fill("Lists pets. Use it to browse. Not for one pet.")
    values = admin.get_by_role("group", name="status").get_by_label("Allowed values")
    values.fill(values.input_value() + "\nreserved")
    expect(admin.locator("#preview")).to_contain_text('"reserved"')
    expect(admin.locator("#lint-name .alert")).to_have_count(0)
    button(admin, "Save draft").click()
    expect(admin.locator("#draft ins").last).to_have_text(", reserved")
    button(admin, "Publish").click()
    expect(admin.get_by_text("This is now live.")).to_be_visible()
    editor = admin.url

    admin.goto("/admin/catalog/rights/?who=user&tool=list_pets")
    button(admin, "demo-customer: list_pets: –").click()
    button(admin, "Allow").click()
    expect(button(admin, "demo-customer: list_pets: Allow")).to_be_visible()
    admin.get_by_label("Why? demo-customer: list_pets").click()
    expect(admin.locator("#why")).to_contain_text("demo-customer can call list_pets")

    def ask_for_reserved_pets(tool):
        demo.model.script(calls((tool, {"status": "reserved"})), say("There you are."))
        customer.goto("/")
        send(customer, "Which pets are reserved?")
        wait_for_status(customer, "idle")

    ask_for_reserved_pets("list_pets")
    (request,) = service.ledger
    assert (request.path, request.query) == ("/pet/findByStatus", {"status": ["reserved"]})
    assert request.headers["Authorization"] == "Bearer pet-secret"

    admin.goto(f"{editor}versions/")
    button(admin, "Roll back to version 1").click()
    expect(admin.get_by_text("Version 1 is live again.")).to_be_visible()
    ask_for_reserved_pets("find_pets_by_status")
    expect(customer.locator(".call")).to_contain_text("Not run: invalid details")
    assert "status must be one of" in demo.model.requests[-1]["messages"][-1]["content"]


def test_ticks_stay_across_filters_and_pages(demo, service, sign_in, tmp_path):
    paths = {
        f"/things/{n}": {"get": {"operationId": f"thing{n}", "tags": ["odd" if n % 2 else "even"]}}
        for n in range(60)
    }
    (document := tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": paths}))
    admin = sign_in(demo, "demo-admin")
    admin.goto("/admin/tools_admin/source/add/")
    admin.get_by_label("Name", exact=True).fill("things")
    admin.get_by_label("Address, such as").fill(service.url)
    button(admin, "Save").click()
    admin.get_by_label("An OpenAPI document").set_input_files(document)
    button(admin, "Read the document").click()

    button(admin, "Next").click()
    admin.get_by_label("GET /things/58").check()
    admin.locator("[data-facet=tag]").select_option("odd")
    admin.locator("[data-words]").fill("THINGS/1 get")
    admin.keyboard.press("Enter")
    admin.locator("[data-all-found]").check()
    expect(admin.locator("[data-tally]")).to_contain_text("of 6. Ticked in the whole list: 7.")
    button(admin, "Import the ticked ones").click()
    expect(admin.locator("#review tbody tr:visible")).to_have_count(7)
