"""The widget: a page that has lived through faults shows what the database holds."""

from tests.faults.storm.cast import customer_of, is_in_the_widget


def breaches(checker):
    return {
        "the widget's page is wrong": [
            f"{look.conversation} shows {look.shown}, and holds {look.stored}"
            for look in checker.record.last_looks
            if look.shown != look.stored
        ]
    }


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
