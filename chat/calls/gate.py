"""Whether a call may run now. Asked when its turn comes, at each click, and before it is sent."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log
from chat.calls import call_state, connecting, files, repeats, results, sensitive
from chat.calls.history import STORED, History
from chat.models import Call, CallStatus
from chat.toolset.available import Offer
from tools_admin.access import policy, requests, rights
from tools_admin.access.policy import Ruling
from tools_admin.access.requests import ToolRequest
from tools_admin.access.runs_as import acts_as_user
from tools_admin.access.totals import Totals, has_shared_limit, longest_window
from tools_admin.definitions.arguments import BadArguments
from tools_admin.execute import Result
from tools_admin.sources.personal import store


@dataclass(frozen=True)
class Verdict:
    """What would be executed, what the rules say of that, and why it may not run, if so.

    `ruling` is None where the call's earlier ruling stands.
    """

    request: ToolRequest | None = None
    ruling: Ruling | None = None
    refusal: Result | None = None


def evaluate(call: Call, offer: Offer, history: History) -> Verdict:
    """Judge the call by the catalog and the user's rights as they are now. It changes nothing."""
    if not (version := offer.version_of(call.tool_id)):
        return Verdict(refusal=results.denied(gettext_noop("This tool is no longer available.")))
    try:
        known = files.known_to(call, version.definition, history)
        request = requests.checked(version, offer.user, call.arguments, known)
    except BadArguments as error:
        return Verdict(refusal=Result("invalid", error=str(error), advice=results.NOT_DONE))
    lock([call], offer, history)
    # A ruling stands while its grounds do. Asked afresh, a limit whose window had moved on
    # would take a request away from the people who were already deciding it.
    stands = is_unchanged(call, request) and call.then != "run"
    ruling = None if stands else rule_on(call, request, history)
    if ruling and ruling.then == "deny":
        return Verdict(request, ruling, results.denied(ruling.message, ruling.basis))
    is_duplicate = not version.definition.is_read and history.has_open_duplicate(
        call, request.fingerprint
    )
    return Verdict(request, ruling, repeats.DUPLICATE if is_duplicate else None)


def lock(calls: Sequence[Call], offer: Offer, history: History) -> None:
    """Lock what these calls compete for with other conversations.

    A transaction that rules on several calls locks for all of them first, so as not to deadlock.
    """
    versions = filter(None, (offer.version_of(call.tool_id) for call in calls))
    tools = {version.tool_id: version.definition for version in versions}
    if any(not tool.is_read or longest_window(tool) for tool in tools.values()):
        history.lock(offer.user.pk, [key for key, tool in tools.items() if has_shared_limit(tool)])


def is_unchanged(call: Call, request: ToolRequest) -> bool:
    """Whether what would be executed, and the rules, are those that the call was ruled on by."""
    return (
        request.digest == call.digest and call.definition.rules == request.version.definition.rules
    )


def rule_on(call: Call, request: ToolRequest, history: History) -> Ruling:
    definition, now = request.version.definition, timezone.now()

    @cache
    def totals() -> Totals:
        found = Totals(definition)
        for past in history.counted(call, definition, now):
            found.add(past)
        return found

    ruling = policy.rule_on(
        definition,
        request.arguments,
        used=lambda rule: totals().used(rule, call.user_id, now),
        saw_untrusted=lambda: saw_untrusted(call, history),
        may_repeat=lambda: history.is_restored(call) or bool(repeats.earlier_change(call, history)),
    )
    if ruling.then == "run" and call.made_by_id and acts_as_user(request.version.source):
        return Ruling("user", "own_account", pool=ruling.pool)
    return ruling


def saw_untrusted(call: Call, history: History) -> bool:
    if call.via:  # Nobody here can see what an outside agent has read.
        return True
    tools = history.answered_before(call)
    return (
        any(tool.untrusted for tool in tools)
        or history.was_told_a_page(call)
        or history.was_given_a_file(call)
    )


def apply(call: Call, verdict: Verdict) -> None:
    """Put the verdict's facts on the call, unsaved. Approvals of anything else become void."""
    if not (request := verdict.request):
        return
    was_edited, is_reset = call.was_edited, call.digest not in {"", request.digest}
    call.arguments, call.bound, call.file_hashes = request.arguments, request.bound, request.files
    if is_reset:
        call.decisions.update(void=True)
        call.awaiting = ""  # So that whoever is next is asked afresh.
        call_state.record("approval.reset", log.SYSTEM, call, digest=request.digest)
    call.version, call.digest = request.version, request.digest
    call.is_read, call.fingerprint = request.version.definition.is_read, request.fingerprint
    if not was_edited:
        call.asked_fingerprint = call.fingerprint
    if ruling := verdict.ruling:
        call.then, call.basis, call.pool = ruling.then, ruling.basis, ruling.pool
    if not call.is_simulated:
        sensitive.note_call(call)


def review(call: Call, offer: Offer, history: History = STORED) -> Result | None:
    """Bring the call up to date, and return why it may not run, if so."""
    apply(call, verdict := evaluate(call, offer, history))
    return verdict.refusal


def missing_click(call: Call, history: History) -> str:
    """Whose click is next: "user", "staff" or nobody's. A former approver's becomes void."""
    missing = list(policy.CLICKS[call.then])
    for key, (role, still_counts) in history.approvals(call).items() if missing else []:
        if not still_counts:
            call.decisions.filter(pk=key).update(void=True)
        elif role in missing:
            missing.remove(role)
    return missing[0] if missing else ""


def after_click(call: Call, history: History = STORED) -> None:
    """Ask for the next click of a call that has just been reviewed, or else mark it approved."""
    if not hold(call, history):
        call_state.approve(call)


def hold(call: Call, history: History) -> bool:
    """Make it wait if it lacks anything. Nobody is asked about a call that could not be sent."""
    role = missing_click(call, history)
    if connecting.is_missing(call):
        connecting.wait(call)
        return True
    if role:
        call_state.wait_for(call, role)
    return bool(role)


def start(call: Call, offer: Offer, history: History = STORED) -> bool:
    """Mark a due call running if it may run. Otherwise it waits for a person, or ends."""
    call.user = offer.user
    if call.is_repeat:
        why_not = why_not_again(call, offer)
        refusal = Result("denied", error=why_not) if why_not else None
    else:
        refusal = review(call, offer, history)
    if refusal:
        call_state.end(call, refusal)
    elif call.is_repeat or not hold(call, history):
        call_state.start(call)
    return call.status == CallStatus.RUNNING


def why_not_again(call: Call, offer: Offer) -> str:
    """An unknown call may be sent again only as the very request that was approved, same key."""
    if not (version := offer.version_of(call.tool_id)):
        return _("The user no longer has this tool.")
    if not (call.definition.idempotent and version.definition.idempotent):
        return _("The tool is not declared idempotent, so it could happen twice.")
    bound = rights.bound_values(offer.user, version.definition) or {}
    with suppress(BadArguments):  # Without its file, the digest differs.
        known = files.known_to(call, version.definition)
        call.file_hashes = requests.hashes(version.definition, call.arguments, known)
    request = ToolRequest(version, call.arguments, bound, offer.user, dict(call.file_hashes))
    if not is_unchanged(call, request):
        return _("The tool or its rules have changed since this was approved.")
    if store.must_connect(version.source, offer.user) or connecting.has_connected_since_sent(call):
        return _("The account that it was sent with is no longer connected.")
    if STORED.has_open_duplicate(call, call.fingerprint):
        return _("The same request has been made again, and is still open.")
    return ""
