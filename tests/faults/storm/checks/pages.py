"""The widget: a page that has lived through faults shows what the database holds."""

from tests.faults.storm.cast import customer_of, is_in_the_widget

# A page reads the database each minute anyway, which would hide that no event reaches it.
PROMPT_SECONDS = 20
# Events can be lost for this long after a fault, while the site reconnects.
RECONNECTING_SECONDS = 5


def breaches(checker):
    return {"the widget's page is wrong": list(wrong_pages(checker.record))}


def wrong_pages(record):
    for look in record.last_looks:
        was_struck = any(
            strike.overlaps(look.loaded_at - RECONNECTING_SECONDS, look.closed_at)
            for strike in record.strikes
        )
        if look.shown != look.stored:
            yield f"{look.conversation} shows {look.shown}, and holds {look.stored}"
        elif look.seconds > PROMPT_SECONDS and not was_struck:
            yield f"{look.conversation} was {look.seconds:.0f} s behind, with no fault"


def counts(checker):
    record = checker.record
    numbers = {visit.number for visit in record.visits if is_in_the_widget(visit.number)}
    people = set(map(customer_of, numbers))
    slowest = max((look.seconds for look in record.last_looks), default=0)
    return {
        "conversations in the widget": len(numbers),
        "their people": len(people),
        "their clicks": sum(click.person in people for click in record.clicks),
        "their sockets": record.sockets,
        "their pages compared": len(record.last_looks),
        "slowest page to catch up": f"{slowest:.1f} s",
    }
