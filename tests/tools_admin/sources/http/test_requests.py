import pytest

from tools_admin.definitions import checks
from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.result_fields import kept
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError, TryAgain
from tools_admin.sources.http import backend as http_backend

FORM = "application/x-www-form-urlencoded"


def tool(**request):
    parameters = {"properties": {"a": {}, "b": {}}, "required": ["a"], "additionalProperties": True}
    definition = Definition(
        name="t",
        description="d",
        parameters=parameters,
        bound={"customer": "user.id"},
        request={"method": "POST", "path": "/things"} | request,
    )
    return checks.checked(definition)


def call(service, definition, arguments, **headers):
    access = Access(connection=Connection(base_url=service.url, headers=headers))
    http_backend.call(access, definition, arguments, "key-1", 1000)
    return service.ledger[-1]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        *[
            ({"headers": ["a"], "names": {"a": name}}, "cannot set the header")
            for name in ["Host", "authorization", "Idempotency_Key", "X-Forwarded-Host", "a\nb"]
        ],
        ({"names": {"a": "customer"}}, "a and customer are both sent as customer"),
        ({"headers": ["a"], "idempotency_header": "A"}, "cannot set the header a"),
        ({"idempotency_header": "Host"}, "cannot carry the key"),
        ({"names": {"c": "d"}}, "no argument called c"),
        ({"whole_body": "a", "body": ["b"]}, "either body or whole_body"),
        ({"content_type": "text/plain"}, "needs whole_body"),
        ({"content_type": "application/json\r\nX: 1"}, "write a media type"),
        ({"query": ["a"], "styles": {"a": {"style": "matrix"}}}, "in the query, use one of"),
    ],
)
def test_a_request_that_cannot_be_saved(request_, message):
    with pytest.raises(CatalogError, match=message):
        tool(**request_)


def test_a_header_of_the_source_wins_over_an_argument(service):
    definition = tool(headers=["a", "b"], names={"a": "x_store", "b": "X-Trace"})
    request = call(service, definition, {"a": "paris", "b": 7}, **{"X-Store": "london"})
    assert [request.headers[name] for name in ["x_store", "X-Store", "X-Trace"]] == [
        None,
        "london",
        "7",
    ]


@pytest.mark.parametrize("value", ["a\r\nX-Admin: 1", "a\n", "я"])
def test_a_header_value_stays_on_its_line(service, value):
    with pytest.raises(TryAgain, match="one line"):
        call(service, tool(headers=["a"]), {"a": value})
    assert service.ledger == []


@pytest.mark.parametrize(
    ("request_", "given"),
    [
        ({"method": "GET", "styles": {"a": {"explode": True}}}, {"a": {"Customer": 2}}),
        ({"method": "GET", "styles": {"a": {"explode": True}}}, {"a": {"customer[]": 2}}),
        (
            {
                "styles": {"a": {"style": "deepObject"}},
                "names": {"customer": "a[c]"},
                "content_type": FORM,
            },
            {"a": {"c": 2}},
        ),
        ({"whole_body": "a", "content_type": FORM}, {"a": {"customer": 2}}),
        ({"names": {"customer": "owner"}}, {"a": 1, "owner": 2}),
    ],
)
def test_no_key_of_the_models_can_pose_as_a_bound_argument(service, request_, given):
    with pytest.raises(TryAgain, match="cannot set"):
        call(service, tool(**request_), {"customer": 1} | given)
    assert service.ledger == []


@pytest.mark.parametrize(("style", "value"), [("simple", [".."]), ("simple", []), ("label", ".")])
def test_a_styled_path_value_cannot_change_the_endpoint(service, style, value):
    with pytest.raises(TryAgain, match="cannot be empty"):
        call(service, tool(path="/things/{a}", styles={"a": {"style": style}}), {"a": value})


def test_beside_a_whole_body_the_rest_go_in_the_query(service):
    request = call(service, tool(whole_body="a"), {"a": [1], "customer": 5})
    assert (request.body, request.query) == ([1], {"customer": ["5"]})


def test_a_request_is_described_with_its_variables_unresolved():
    headers = {"X-Key": "${KEY}", "X-Other": "written-out", "Api-Version": "2"}
    auth = {"type": "bearer", "token": "${TOKEN}"}
    connection = Connection(base_url="${SHOP}/v1/", headers=headers, auth=auth)
    definition = tool(path="/things/{a}", query=["b"])
    text = http_backend.describe(connection, definition, {"a": "x y", "b": [1, 2], "customer": "я"})
    assert text.splitlines() == [
        "POST ${SHOP}/v1/things/x%20y?b=1&b=2",
        "Accept: application/json, */*",
        "Accept-Encoding: identity",
        "Content-Type: application/json",
        "X-Key: ${KEY}",
        "X-Other: [hidden]",
        "Api-Version: 2",
        "Authorization: Bearer ${TOKEN}",
        "Idempotency-Key: [one per call]",
        "",
        '{"customer": "я"}',
    ]


def test_describing_asks_for_no_token(service):
    auth = {"type": "oauth2", "token_url": service.url, "client_id": "a", "client_secret": "b"}
    text = http_backend.describe(Connection(base_url=service.url, auth=auth), tool(), {"a": 1})
    assert "Authorization: Bearer [hidden]" in text
    assert service.ledger == []


ORDERS = {"@odata.count": 2, "orders": [{"id": 1, "to": {"city": "Oslo", "zip": "1"}}, {"id": 2}]}


@pytest.mark.parametrize(
    ("paths", "result"),
    [
        ([], ORDERS),
        (["orders.id"], {"orders": [{"id": 1}, {"id": 2}]}),
        (["orders.to.city", "missing"], {"orders": [{"to": {"city": "Oslo"}}, {}]}),
        (["orders.id", "orders", "@odata.count"], ORDERS),
        (["orders.id.deeper"], {"orders": [{}, {}]}),
    ],
)
def test_kept_fields(paths, result):
    assert kept(ORDERS, paths) == result
