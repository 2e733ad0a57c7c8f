import csv
import io
from html import unescape
from re import search

import pytest
from django.template import Context, Template
from django.utils import translation

from audit.models import Spend
from chat.billing.report import AMOUNTS, first_of_last
from tests.support.forms import signed_in, words
from tools_admin.access import roles

CENT = 10**7


def spend(user, cost, *, model="large", purpose="chat", days_ago=0, **amounts):
    amounts = {"steps": 1, "input": 1000, "cost": cost} | amounts
    names = {"day": first_of_last(days_ago + 1), "purpose": purpose, "model": model}
    for name in [user, ""]:
        row = Spend.objects.get_or_create(user=name, agent="support", **names)[0]
        for amount in AMOUNTS:
            setattr(row, amount, getattr(row, amount) + amounts.get(amount, 0))
        row.save()


def costs(response):
    return [(str(row["key"]), row["cost"] // CENT) for row in response.context["page"]]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("420000 0 1", "0.00042 USD"),
        ("1 0 1", "0.000000001 USD"),
        ("99999999 0 1", "0.10 USD"),
        ("1234567000000 0 9", "1,234.57 USD"),
        ("100000000000 0 9", "100.00 USD"),
        ("0 0 3", "0.00 USD"),
        ("0 3 3", "unknown"),
        ("0 1 3", "unknown"),
        ("None 0 1", "unknown"),
        ("1500000000 1 3", "at least 1.50 USD"),
        ("1500000000 0 3 1", "≈ 1.50 USD"),
    ],
)
def test_money(arguments, expected):
    with translation.override("en"):
        text = Template(f"{{% load spend_tags %}}{{% money {arguments} %}}").render(Context())
    assert text.replace("\u00a0", " ") == expected


def test_grouping_and_narrowing_down(world):
    spend("ann", 10 * CENT)
    spend("<b>bob", 20 * CENT)
    spend("<b>bob", 5 * CENT, model="small", days_ago=29, estimated=1)
    spend("ann", 900 * CENT, days_ago=30)
    spend("ann", 70 * CENT, purpose="lab")
    spend("cy", 0, model="local", unpriced=1)
    client = signed_in(world, roles.AUDITORS)
    page = client.get("/admin/usage/")
    assert costs(page) == [("<b>bob", 25), ("ann", 10), ("cy", 0)]
    assert "<b>bob" not in page.text
    for text in ["bob ≈ 0.25 USD 2 ≈ 2,000", "cy unknown", "at least ≈ 0.35 USD"]:
        assert text in words(page)
    assert costs(client.get("/admin/usage/?purpose=lab")) == [("ann", 70)]
    assert costs(client.get("/admin/usage/?by=agent")) == [("support", 35)]
    for expected in [
        [("support", 25)],
        [("large", 20), ("small", 5)],
        [(str(first_of_last(1)), 20)],
    ]:
        link = search(r'scope="row"><a class="link" href="(.*?)"', page.text)[1]
        page = client.get(f"/admin/usage/{unescape(link)}")
        assert costs(page) == expected
    for query in ["by=cost", "since=soon", "since=2030-01-02&until=2030-01-01", "user=%00"]:
        assert 'class="alert"' in client.get(f"/admin/usage/?{query}").text
        assert client.get(f"/admin/usage/export.csv?{query}").status_code == 404


def test_pages_and_the_download(world, monkeypatch):
    monkeypatch.setattr("chat.views.spend.ROWS_A_PAGE", 1)
    spend("=1+1", 420_000)
    spend("cy", 0, model="local", unpriced=1)
    client = signed_in(world, roles.AUDITORS)
    assert costs(client.get("/admin/usage/?page=2")) == [("cy", 0)]
    text = client.get("/admin/usage/export.csv").content.decode("utf-8-sig")
    rows = [(row["user"], row["cost"]) for row in csv.DictReader(io.StringIO(text))]
    assert rows == [("'=1+1", "0.000420000"), ("cy", "")]
    assert world.events("audit.exported")[0].subject == "usage"
    editor = signed_in(world, roles.CATALOG_EDITORS)
    for url in ["/admin/usage/", "/admin/usage/export.csv"]:
        assert editor.get(url).status_code == 403
