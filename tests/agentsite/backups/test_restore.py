"""A site is backed up, runs on, is lost, and is restored."""

import shutil

import httpx2
import pytest

from tests.support import catalogs
from tests.support.accounts import NEW_PASSWORD, PASSWORD, code_for, link_in
from tests.support.scripted import calls, say
from tests.support.visitor import Visitor

pytestmark = pytest.mark.slow

TOTP_SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
GIVE_TWO_STEPS = f"""
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from tools_admin.models import User
user = User.objects.get(username="approver")
user.set_password({PASSWORD!r})
user.save()
TOTP.activate(user, {TOTP_SECRET!r})
print(*RecoveryCodes.activate(user).get_unused_codes())
"""


def signed_in_with(site, code):
    browser = Visitor(site.url)
    browser.submit(browser.sign_in("approver"), code=code)
    return browser


def is_signed_in(browser):
    return not browser.get("/accounts/me/").history


def sets_a_password(site, link):
    browser = Visitor(site.url)
    page = browser.get(httpx2.URL(link).path)
    if "new_password1" in page.text:
        browser.submit(page, **NEW_PASSWORD)
    return is_signed_in(browser)


def lose_and_restore(site, *options):
    site.kill()
    shutil.rmtree(site.data)
    printed = site.run("restore", "site.backup", *options).stdout
    site.start()
    return printed


class Before:
    """A refund that waits with a question, and one of every way in."""

    def __init__(self, site, model, service):
        site.import_catalog(catalogs.shop(service.url, support={"attachments": True}))
        self.customer = site.add_user("customer", "--group=customers", "--attr=customer_id=C-1")
        self.approver = site.add_user("approver", "--group=Approvers", "--staff")
        self.invitation = link_in(site.run("adduser", "newcomer").stdout)
        first_code, self.code, *_ = site.run("shell", "-v0", "-c", GIVE_TWO_STEPS).stdout.split()
        site.start()
        self.browser = signed_in_with(site, first_code)
        model.script(calls(("refund", {"order_id": "A-1", "amount": 20})), say("It is paid."))
        self.conversation = self.customer.say("Refund A-1")
        self.customer.wait_for(self.conversation, "waiting")
        [request] = self.approver.get("/approvals")["items"]
        self.approver.post(f"/approvals/{request['id']}/ask", text="Why?")

    def use_everything(self, site):
        assert is_signed_in(self.browser)
        assert is_signed_in(signed_in_with(site, self.code))
        assert sets_a_password(site, self.invitation)
        self.customer.post(f"/conversations/{self.conversation}/messages", text="It broke.")
        [request] = self.approver.get("/approvals")["items"]
        assert [one["answer"] for one in request["questions"]] == ["It broke."]
        self.approver.approve_the_only_request()
        self.customer.wait_for(self.conversation, "idle")


def test_nothing_that_was_used_since_the_backup_works_again(site, model, service):
    before = Before(site, model, service)
    site.run("backup", "site.backup")
    before.use_everything(site)

    printed = lose_and_restore(site)

    assert not is_signed_in(before.browser)
    assert not is_signed_in(signed_in_with(site, before.code))
    assert not sets_a_password(site, before.invitation)
    with pytest.raises(httpx2.HTTPStatusError, match="401"):
        before.approver.get("/approvals")
    assert site.add_user("approver").get("/approvals")["items"] == []
    assert (
        "Needs checking"
        in signed_in_with(site, code_for(TOTP_SECRET)).get("/admin/approvals/").text
    )
    assert sets_a_password(site, link_in(site.run("adduser", "newcomer").stdout))
    assert len(service.changes) == 1
    counts = [line.rpartition(": ")[2] for line in printed.splitlines() if line[-1:].isdigit()]
    assert counts == ["1", "1", "0", "1", "2", "1", "0", "0"]
    for unknowable in ["Passwords", "Deactivations", "erased", "stopped their mail", "Limits"]:
        assert unknowable in printed
    assert "intact" in site.run("audit", "verify").stdout


def test_a_planned_move_keeps_everything(site, model, service):
    before = Before(site, model, service)
    client, files = before.customer.client, f"/api/conversations/{before.conversation}/attachments"
    file = client.post(site.url + files, files={"file": ("bill.txt", b"Invoice 17")}).json()
    site.kill()
    assert "1 stored files" in site.run("backup", "site.backup").stdout
    assert "Never start the old site again" in lose_and_restore(site, "--planned-move")
    assert client.get(f"{site.url}{files}/{file['id']}").content == b"Invoice 17"
    before.use_everything(site)
    assert len(service.changes) == 1
