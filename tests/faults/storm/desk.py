"""Staff who take a conversation over, write in it, and hand it back."""

from concurrent.futures import ThreadPoolExecutor

from tests.faults.storm.api_chat import path_of
from tests.faults.storm.cast import STAFF
from tests.faults.storm.record import Taking

SHARE_TAKEN_BY_TWO_AT_ONCE = 0.5
SHARE_WHERE_STAFF_HAVE_THE_LAST_WORD = 0.25


class Desk:
    def __init__(self, client, record):
        self.client, self.record = client, record

    def serve(self, visit, chat, chance):
        """The next step of the hand-off that the visit's state shows."""
        handoff = visit.state["handoff"]
        if handoff["status"] == "waiting":
            self.take(visit, chance)
        else:
            self.talk(visit, chat, handoff["staff"], handoff["since"], chance)
            self.client.post(handoff["staff"], f"{path_of(visit)}/release", {200, 409})

    def take(self, visit, chance):
        def is_taken_by(person):
            answer, _ = self.client.post(person, f"{path_of(visit)}/take", {200, 409})
            return answer.status_code == 200

        people = chance.sample(STAFF, 2 if chance.random() < SHARE_TAKEN_BY_TWO_AT_ONCE else 1)
        with ThreadPoolExecutor() as pool:
            answers = dict(zip(people, pool.map(is_taken_by, people), strict=True))
        visit.takings.append(Taking(people, [person for person in people if answers[person]]))

    def talk(self, visit, chat, person, since, chance):
        """A `take` that was held up can begin another hand-off, so each has words of its own."""
        key, text = f"{visit.number} {since}", f"Your request of {since} has reached me."
        is_last = chance.random() < SHARE_WHERE_STAFF_HAVE_THE_LAST_WORD
        if is_last:
            chat.say(f"I have waited since {since}.", key)
        path = f"{path_of(visit)}/messages"
        if self.client.post(person, path, {202, 409}, text=text, key=key)[0].status_code == 202:
            visit.replies.append((person, text))
        if not is_last:
            chat.say(f"I have waited since {since}.", key)
