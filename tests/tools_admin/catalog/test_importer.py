import pytest

from audit import log
from audit.models import Event, Payload
from tools_admin.access import roles
from tools_admin.catalog import importer, versions
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Source, Tool

pytestmark = pytest.mark.django_db

CATALOG = """\
sources:
  - name: shop
    kind: http
    base_url: http://127.0.0.1:9001
    headers: {Authorization: "Bearer ${SHOP_TOKEN}"}   # a comment
tools:
  - name: refund_order
    source: shop
    description: Возвращает деньги.
    request: {method: POST, path: "/orders/{order_id}/refunds"}
    parameters:
      type: object
      properties:
        order_id: {type: string}
        amount: {type: number}
        country: {type: string, enum: [NO, 2030-01-01]}
      required: [order_id, amount]
    bound: {customer: user.customer_id}
    grants: ["group:customers"]
    rules:
      - {when: {amount: {maximum: 50}}, then: user}
agents:
  - name: support
    tools: [refund_order]
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "very-secret-token")
    roles.ensure_roles()

    def load(content):
        path = tmp_path / "catalog.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        importer.import_file(log.COMMAND_LINE, path)

    return load


@pytest.mark.parametrize(
    "saved",
    [CATALOG, CATALOG.replace("\n", "\r\n").encode("utf-8-sig"), CATALOG.encode("utf-16")],
)
def test_a_file_is_read_as_meant(load, saved):
    load(saved)
    tool = Tool.objects.get()
    definition = tool.live.definition
    assert (definition.description, definition.effect) == ("Возвращает деньги.", "irreversible")
    assert list(definition.parameters["properties"]) == ["order_id", "amount", "country"]
    assert definition.parameters["properties"]["country"]["enum"] == ["NO", "2030-01-01"]
    assert [group.name for group in tool.groups.all()] == ["customers"]
    assert Agent.objects.get().live.definition.tools == [str(tool.pk)]


def test_importing_again_changes_nothing_and_a_change_is_recorded(load):
    load(CATALOG)
    before = Event.objects.count()
    load(CATALOG)
    assert Event.objects.count() == before

    changed = CATALOG.replace("Возвращает деньги", "Refunds").replace(":customers", ":vip")
    load(f"groups: [vip]\n{changed}")
    events = {event.kind: event for event in Event.objects.filter(number__gt=before)}
    assert events["tool.changed"].actor == "(command line)"
    assert events["tool.changed"].details == {
        "description": {"from": "Возвращает деньги.", "to": "Refunds."}
    }
    assert events["tool.grants_changed"].details == {
        "added": ["group:vip"],
        "removed": ["group:customers"],
    }


def test_the_file_still_governs_a_tool_that_was_renamed_in_the_console(load):
    load(CATALOG)
    tool = Tool.objects.get()
    renamed = tool.live.definition.model_copy(update={"name": "pay_back"})
    versions.publish(log.COMMAND_LINE, tool, renamed)
    load(CATALOG.replace("source: shop", "source: shop\n    enabled: false"))
    assert list(Tool.objects.values_list("name", "enabled")) == [("refund_order", False)]


def test_a_credential_is_stored_encrypted(load):
    load(CATALOG.replace("9001", "9001/hooks/${SHOP_TOKEN}"))
    access = Source.objects.get().access().connection
    assert access.headers == {"Authorization": "Bearer very-secret-token"}
    assert access.base_url == "http://127.0.0.1:9001/hooks/very-secret-token"
    assert "very-secret" not in str([*Source.objects.values(), *Payload.objects.values()])


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("SHOP_TOKEN", "NOT_SET", "source shop: the environment variable NOT_SET is not set"),
        ("http://127", "http://me:pw@127", "put credentials in headers"),
        ("http://127", "127", "base_url"),
        (":9001", ":90010", "base_url: this is not an address"),
        ("127.0.0.1", "127.0..1", "base_url: this is not an address"),
        ("{type: number}", '{$dynamicRef: "#n", default: 1}', "write $ref in place of"),
        ("tools:\n", "tols:\n", "tols: this key is not known"),
        ("description:", "descripton:", "tool refund_order: descripton: this key is not known"),
        ("source: shop", "sorce: shop", "sorce: this key is not known"),
        ("source: shop", "source: shed", "there is none called shed"),
        ("source: shop", "source: shop\n    source: shop", "line 9: found duplicate key"),
        ("name: refund_order", "name: refund.order", "name: use up to 64"),
        ("{order_id}/", "{country}/", "{country} must be a required or bound argument"),
        ("{type: number}", "{type: number, maximun: 5}", "did you mean maximum?"),
        ("{type: number}", "{type: money}", "parameters.properties.amount.type: not valid"),
        ("{type: number}", '{$ref: "http://127.0.0.1:9/x"}', "is not in this schema"),
        ("{type: number}", "{type: number, maximum: .inf}", "inf has no equal in JSON"),
        ("[NO, ", "[[7], ", "country: the value ['7'] does not fit"),
        ("user.customer_id", "C-1", "bound.customer"),
        ("group:customers", "user:nobody", "there is no user nobody"),
        ("group:customers", "customers", 'write "group:NAME"'),
        ("then: user", "then: run", "rule 1: an irreversible tool cannot be set to run"),
        (
            "then: user",
            "then: deny, up_to: {sum: amount, total: 9, hours: 1}",
            "only the small calls",
        ),
        ("{maximum: 50}", "{minimum: 99, maximum: 50}", "can never be both"),
        ("when: {amount", "when: {sum", "no argument called sum"),
        ("when: {amount", "when: {country", "country must be required or have a default"),
        ("when: {amount", "when: {order_id", "maximum does not apply to order_id"),
        ("{maximum: 50}", "{maximun: 50}", "maximun does not apply to amount"),
        ("then: user", "then: user, up_to: {sum: order_id, total: 1, hours: 1}", "cannot add up"),
        ("{maximum: 50}", '{const: "50"}', "amount can never be '50'"),
        ("tools: [refund_order]", "tools: [refund]", "agent support: tools: there is no tool"),
        ("name: support", "name: support\n  - name: support", "more than once"),
        ("kind: http", "kind: [http", "line 4"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_imported(transactional_db, load, right, wrong, message):
    assert right in CATALOG
    with pytest.raises(CatalogError) as raised:
        load(CATALOG.replace(right, wrong))
    assert message in str(raised.value)
    assert not Source.objects.exists()


def test_a_file_that_unfolds_without_end_is_refused(load):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 10)]
    for content in ["\n".join(["l0: &l0 x", *levels]), "a: &a [*a]", "[" * 5000]:
        with pytest.raises(CatalogError, match="goes past"):
            load(content)
