import pytest
from django.core.exceptions import ImproperlyConfigured

from agentsite import environment


@pytest.mark.parametrize(("given", "zone"), [("", "UTC"), (" Asia/Kolkata ", "Asia/Kolkata")])
def test_the_time_zone_is_read(monkeypatch, given, zone):
    monkeypatch.setenv("ZONE", given)
    assert environment.time_zone("ZONE") == zone


@pytest.mark.parametrize("given", ["Moscow", "Europe", "+03:00", "/etc/localtime", "zone.tab"])
def test_anything_else_is_refused_by_name(monkeypatch, given):
    monkeypatch.setenv("ZONE", given)
    with pytest.raises(ImproperlyConfigured, match="ZONE must be a time zone such as"):
        environment.time_zone("ZONE")
