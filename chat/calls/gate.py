"""Whether a call may run now. Asked when its turn comes, at each click, and before it is sent."""

from datetime import timedelta
from functools import partial

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log
from chat import notifications
from chat.calls import call_state, limits, provenance, repeats, restored, sensitive
from chat.models import OPEN_CALL, Call
from chat.runtime import events
from chat.toolset.available import Offer
from tools_admin.access import policy, rights
from tools_admin.definitions import arguments
from tools_admin.execute import Result
from tools_admin.models import ToolVersion


def review(call: Call, offer: Offer) -> None:
    """Leave the call queued if it may run, waiting if it needs a click, or else ended."""
    with log.exclusive():
        if refusal := reconsider(call, offer):
            return call_state.end(call, refusal)
        before = (call.status, call.awaiting)
        call.awaiting = next_click(call)
        call.status = "waiting" if call.awaiting else "queued"
        if call.awaiting and before != (call.status, call.awaiting):
            call.expires_at = timezone.now() + timedelta(hours=settings.AGENTSITE_APPROVAL_HOURS)
            facts = {"of": call.awaiting, "needs": call.then, "because": call.basis}
            call_state.record("approval.requested", log.SYSTEM, call, **facts, digest=call.digest)
            notifications.ask_to_decide(call)
        if call.expires_at:
            events.queue_changed()
        call.save()


def reconsider(call: Call, offer: Offer) -> Result | None:
    """Update the call from the catalog and the user's rights. Return why it may not run."""
    version = offer.version_of(call.tool_id)
    if not version:
        return Result(
            "denied",
            error=gettext_noop("This tool is no longer available."),
            advice=call_state.NOT_DONE,
        )
    definition = version.definition
    try:
        call.arguments = arguments.validated(definition, call.arguments)
    except arguments.BadArguments as error:
        return Result("invalid", error=str(error), advice=call_state.NOT_DONE)
    call.bound = rights.bound_values(offer.user, definition) or {}
    digest = policy.execution_digest(version, call.arguments, call.bound)
    # A ruling stands while its grounds do. Asked afresh, a limit whose window had moved on
    # would take a request away from the people who were already deciding it.
    stands = digest == call.digest and call.then != "run" and has_same_rules(call, version)
    if call.digest and digest != call.digest:
        call.decisions.update(void=True)
        call.awaiting = ""  # So that whoever is next is asked afresh.
        call_state.record("approval.reset", log.SYSTEM, call, digest=digest)
    was_edited = call.was_edited
    call.version, call.digest, call.is_read = version, digest, definition.is_read
    sensitive.note_call(call)
    call.fingerprint = call_state.fingerprint(call, definition)
    if not was_edited:
        call.asked_fingerprint = call.fingerprint
    if not stands:
        ruling = policy.rule_on(
            definition,
            call.arguments,
            used=limits.used_by_others(call, definition),
            saw_untrusted=partial(provenance.saw_untrusted, call),
            may_repeat=lambda: bool(restored.warning(call) or repeats.earlier_change(call)),
        )
        call.then, call.basis, call.pool = ruling.then, ruling.basis, ruling.pool
        if ruling.then == "deny":
            return call_state.denied_by(ruling)
    return duplicate(call)


def why_not_again(call: Call, offer: Offer) -> str:
    """An unknown call may be sent again only as the very request that was approved, same key."""
    version = offer.version_of(call.tool_id)
    if not version:
        return _("The user no longer has this tool.")
    if not (call.version and call.version.definition.idempotent and version.definition.idempotent):
        return _("The tool is not declared idempotent, so it could happen twice.")
    bound = rights.bound_values(offer.user, version.definition) or {}
    unchanged = policy.execution_digest(version, call.arguments, bound) == call.digest
    if not (unchanged and has_same_rules(call, version)):
        return _("The tool or its rules have changed since this was approved.")
    if duplicate(call):
        return _("The same request has been made again, and is still open.")
    return ""


def has_same_rules(call: Call, version: ToolVersion) -> bool:
    return bool(call.version and call.version.definition.rules == version.definition.rules)


def duplicate(call: Call) -> Result | None:
    if call.is_read:
        return None
    twins = Call.objects.filter(user=call.user_id, fingerprint=call.fingerprint, is_read=False)
    if not twins.filter(status__in=OPEN_CALL).exclude(pk=call.pk).exists():
        return None
    return Result(
        "denied",
        error=gettext_noop("The same request is already waiting, running or being checked."),
        advice="Do not ask for it again. Tell the user that the earlier request stands.",
    )


def next_click(call: Call) -> str:
    """Whose click is missing: "user", "staff" or nobody's. A former approver's no longer counts."""
    missing = list(policy.CLICKS[call.then])
    if not missing:
        return ""
    for decision in call.decisions.filter(approved=True, void=False).select_related("actor"):
        if decision.role == "staff" and call.tool not in rights.tools_approved_by(decision.actor):
            call.decisions.filter(pk=decision.pk).update(void=True)
        elif decision.role in missing:
            missing.remove(decision.role)
    return missing[0] if missing else ""
