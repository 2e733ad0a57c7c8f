"""Calls that wait for their user to connect an account of their own at the tool's source."""

from django.db.models import QuerySet

from chat.calls import call_state, results
from chat.llm.protocol import PREFETCHED
from chat.models import Call, CallStatus
from chat.models.calls import AWAITING_AUTH
from chat.runtime import locks
from tools_admin import error_texts
from tools_admin.execute import Result
from tools_admin.models import Source, User
from tools_admin.sources.personal import store


def is_missing(call: Call) -> bool:
    """Whether the call has to wait. A scenario's never does, since it is not sent.

    Whoever connects takes the same lock to look for waiting calls, so one of us sees the other.
    """
    if call.is_simulated or not store.must_connect(call.source, call.user):
        return False
    locks.lock_user(call.user_id)
    return store.must_connect(call.source, call.user)


def wait(call: Call) -> None:
    if not call.decisions.filter(approved=True, void=False).exists():
        # It is ruled on afresh afterwards, and until then uses up none of a limit.
        call.then = call.basis = call.pool = call.digest = ""
    call_state.wait_for_connection(call)


def wait_again(call: Call, result: Result) -> bool:
    """Take back a running call that had no working credential, and so changed nothing.

    Return False if it is to end with the result instead.
    """
    was_stopped = call.outlived_its_turn and not call.is_approved_by_staff
    if not result.is_not_connected or call.is_repeat or was_stopped:
        return False
    if call.message and call.message.origin == PREFETCHED:
        return False
    if not ((must_wait := is_missing(call)) or has_connected_since_sent(call)):
        return False
    call.sends, call.sent_at = call.sends - 1, None
    wait(call)
    if not must_wait:
        carry_on(call)
    return True


def has_connected_since_sent(call: Call) -> bool:
    """If so, it may be with another account: a token does not say whose it is."""
    if not (call.sent_at and store.is_personal(call.source)):
        return False
    since = (one for one in store.of_user(call.user) if one.connected_at > call.sent_at)
    return any(one.source == call.source for one in since)


def carry_on(call: Call) -> None:
    """Make it due, to pass the whole gate again."""
    call.awaiting = ""
    call_state.transition(call, CallStatus.QUEUED)


def waiting() -> QuerySet[Call]:
    return Call.objects.filter(status=CallStatus.WAITING, awaiting=AWAITING_AUTH)


def waiting_for(user: User, source: Source | None) -> QuerySet[Call]:
    return waiting().filter(user=user, version__source=source)


def declined(call: Call) -> Result:
    error = error_texts.CONNECTION_DECLINED % {"source": call.source}
    return Result("rejected", error=error, advice=results.NOT_DONE)


def passed_over(call: Call) -> Result:
    return results.cancelled(error_texts.CONNECTION_PASSED_OVER % {"source": call.source})


def no_longer_possible(call: Call) -> Result:
    return results.cancelled(error_texts.CONNECTION_GONE % {"source": call.source})


def expired(call: Call) -> Result:
    error = error_texts.CONNECTION_EXPIRED % {"source": call.source}
    return Result("expired", error=error, advice=results.NOT_DONE)
