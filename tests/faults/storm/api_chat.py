"""A customer's side of one conversation, through the HTTP API."""

from tests.faults.storm.cast import AGENT, customer_of


def path_of(visit):
    return f"/conversations/{visit.conversation}"


def decide(client, person, card, approves):
    """Whether the click was accepted, and whether an earlier try may have taken effect."""
    verb, body = ("approve", {"digest": card["digest"]}) if approves else ("reject", {})
    answer, in_doubt = client.post(person, f"/approvals/{card['id']}/{verb}", {200, 409}, **body)
    return answer.status_code == 200, in_doubt


class ApiChat:
    def __init__(self, client, record, visit):
        self.client, self.record, self.visit = client, record, visit
        self.person = customer_of(visit.number)

    def begin(self, text, key):
        created, _ = self.client.post(self.person, "/conversations", {201}, agent=AGENT)
        self.visit.conversation = created.json()["id"]
        self.record.visits.append(self.visit)
        self.say(text, key)

    def say(self, text, key):
        # Only a later message can find a turn running.
        expected = {202, 409} if self.visit.accepted else {202}
        path = f"{path_of(self.visit)}/messages"
        if self.client.post(self.person, path, expected, text=text, key=key)[0].status_code == 202:
            self.visit.accepted.append(text.strip())

    def retry(self):
        self.client.post(self.person, f"{path_of(self.visit)}/retry", {202, 409})

    def as_shown(self, card):
        return card

    def decide(self, card, approves):
        return decide(self.client, self.person, card, approves)

    def follow(self):
        """It has no socket."""

    def leave(self):
        """Nor a page to compare."""
