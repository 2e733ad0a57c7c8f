"""Identity: each call is its own customer's, and a connected account is kept where it can be."""

from collections import Counter

from tests.faults.storm.cast import customer_of, visit_of

# A process that dies or stands still may miss the provider's answer. No other fault is a reason.
LOSING_AN_ANSWER = ("killed", "terminated", "paused")
# How long after a refresh has reached the provider its answer may still be unsaved.
SAVING_SECONDS = 10


def breaches(checker):
    return {
        "under another's identity": list(under_anothers_identity(checker)),
        "a spent refresh token was sent": list(spent_tokens_sent(checker.record)),
        "a connection was dropped for nothing": list(dropped_for_nothing(checker)),
    }


def under_anothers_identity(checker):
    for use in checker.record.account_uses:
        if use.account != customer_of(visit_of(use.arguments)):
            yield str(use)
    for entry in checker.record.ledger:
        users = {event["user"] for event in checker.events[entry.call]} - {None, ""}
        if users - {customer_of(visit_of(entry.arguments))}:
            yield f"{entry} is logged for {sorted(users)}"


def spent_tokens_sent(record):
    spent = {}
    for refresh in record.refreshes:
        if (first := spent.get(refresh.token)) and not may_have_been_lost(first, record):
            yield f"{refresh}, after {first}"
        if refresh.outcome == "rotated":
            spent[refresh.token] = refresh


def may_have_been_lost(refresh, record):
    """Whether the site may never have had the answer, or the time to save it."""
    return refresh.fault.startswith("drops") or any(
        strike.kind.endswith(LOSING_AN_ANSWER)
        and strike.began < refresh.at + SAVING_SECONDS
        and refresh.at < strike.ended
        for strike in record.strikes
    )


def lost_connections(checker):
    """An event that a backup holds unsealed is in the log under two numbers."""
    lost = {(e["user"], e["at"]) for e in checker.events[None] if e["kind"] == "account.lost"}
    return Counter(person for person, _ in lost)


def dropped_for_nothing(checker):
    """It takes a refusal by the provider, or a 401 both before a refresh and after it."""
    record = checker.record
    refusals = Counter(one.account for one in record.refreshes if one.outcome == "refused")
    unauthorized = Counter(use.account for use in record.account_uses if not use.is_accepted)
    for person, times in lost_connections(checker).items():
        if times > refusals[person] + unauthorized[person] // 2:
            yield f"{person}'s, {times} times"


def counts(checker):
    record = checker.record
    return {
        "accounts connected": sum(e["kind"] == "account.connected" for e in checker.events[None]),
        "connections lost": lost_connections(checker).total(),
        "requests with a person's own token": Counter(
            "accepted" if use.is_accepted else "answered 401" for use in record.account_uses
        ),
        "changes that were answered 401": sum(entry.is_unauthorized for entry in record.ledger),
        "refreshes": Counter(refresh.outcome for refresh in record.refreshes),
    }
