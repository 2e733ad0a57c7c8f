"""Identity: each call is its own customer's, and a connected account is kept where it can be."""

from collections import Counter, defaultdict

from tests.faults.storm.cast import customer_of, visit_of

# Whoever refreshes may miss the answer if it dies or stands still. No other fault is a reason.
LOSING_AN_ANSWER = {
    f"{process} {how}"
    for process in ("worker", "server")
    for how in ("killed", "terminated", "paused")
}
# How long after a refresh has reached the provider its answer may still be unsaved.
SAVING_SECONDS = 10
# Two refreshes this close together have raced, whatever happened to a process meanwhile.
RACING_SECONDS = 1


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
        if (first := spent.get(refresh.token)) and not may_have_been_lost(first, refresh, record):
            yield f"{refresh}, after {first}"
        if refresh.outcome == "rotated":
            spent[refresh.token] = refresh


def may_have_been_lost(first, second, record):
    """Whether the site may never have had the first's answer, or the time to save it."""
    if first.fault.startswith("drops"):
        return True
    unsaved_until = min(first.at + SAVING_SECONDS, second.at)
    return second.at > first.at + RACING_SECONDS and any(
        strike.kind in LOSING_AN_ANSWER and strike.overlaps(first.at, unsaved_until)
        for strike in record.strikes
    )


def lost_connections(checker):
    """An event that a backup holds unsealed is in the log under two numbers."""
    lost = {(e["user"], e["at"]) for e in checker.events[None] if e["kind"] == "account.lost"}
    return Counter(person for person, _ in lost)


def dropped_for_nothing(checker):
    """It takes a refusal by the provider, or a 401 to one call both before a refresh and after."""
    record, refused_tokens = checker.record, defaultdict(set)
    reasons = Counter(one.account for one in record.refreshes if one.outcome == "refused")
    for use in record.account_uses:
        if not use.is_accepted:
            refused_tokens[use.account, str(use.arguments)].add(use.token)
    for (person, _), tokens in refused_tokens.items():
        reasons[person] += len(tokens) // 2
    for person, times in lost_connections(checker).items():
        if times > reasons[person]:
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
