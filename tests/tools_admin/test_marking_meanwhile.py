"""An attribute that is marked sensitive while an account is being changed."""

from audit import chain, log
from audit.masking import MASK
from tools_admin.access import people, sensitive_attributes


def test_it_is_masked_although_the_change_began_before_the_mark(world, monkeypatch):
    marked = {"bound": {"customer": "user.tax_number"}, "sensitive": ["customer"]}
    world.set_catalog(send_mail=marked)
    assert [event.subject for event in world.events("audit.masked")] == ["user.tax_number"]
    # The change saw no mark, and was not yet committed when the history was masked.
    names, stale = sensitive_attributes.names, [set()]
    monkeypatch.setattr(sensitive_attributes, "names", lambda: stale.pop() if stale else names())
    people.save_user(log.COMMAND_LINE, "ann", attributes={"tax_number": "770123456789"})
    (event,) = [one for one in world.events("user.created") if one.subject == "ann"]
    assert event.details["attributes"]["to"] == {"tax_number": MASK}
    chain.verify()
