"""The server-sent events that bring a client from its position up to what the database holds."""

from collections import defaultdict
from collections.abc import Iterator

from audit.lib import instances, sql
from audit.lib.text import json_bytes
from chat.api import content
from chat.api.position import Draft, Position, checksum
from chat.exceptions import NotFound
from chat.models import OPEN_CALL, Call, Conversation, Message, Turn
from chat.rendering import files
from chat.rendering.timeline import calls_of, with_authors
from chat.runtime.events import TextWritten

MESSAGES_A_READ = 50

Events = Iterator[bytes]


class Feed:
    """Each method moves `position` as it yields, so that every event's id is exact."""

    def __init__(self, conversation: Conversation, position: Position | None) -> None:
        self.conversation, self.user_id = conversation.pk, conversation.user_id
        self.position = position or Position()
        # The past is sent as messages alone, and not as text too.
        self.is_replaying = position is None
        # Of the last read: the key of the answer being written, and whether messages were left.
        self.draft_key, self.has_more = "", False
        self.is_working = False
        self.reader = content.Reader()

    def event(self, name: str, data: content.Content) -> bytes:
        return f"id: {self.position}\nevent: {name}\ndata: ".encode() + json_bytes(data) + b"\n\n"

    def read(self, named: set[int]) -> Events:
        """`named` has the ids of earlier messages whose calls may have changed."""
        rewinds, turn, messages, with_calls = self.snapshot()
        if rewinds != self.position.rewinds:
            had_any = self.position != Position(self.position.rewinds)
            self.position, self.is_replaying = Position(rewinds), True
            if had_any:
                yield self.event("reset", {})
                self.has_more = True
                return
        self.has_more = len(messages) == MESSAGES_A_READ
        # A message that only an event has named so far must come before its calls.
        earlier = {key for key in named if key <= self.position.place[0]}
        earlier |= {key for key, _ in self.position.watched}
        calls = defaultdict(list)
        for call in calls_of(self.conversation, wanted) if (wanted := earlier | with_calls) else []:
            calls[call.message_id].append(call)
        for key in sorted(earlier):
            yield from self.of_calls(calls[key])
        for message in messages:
            yield from self.of_message(message)
            yield from self.of_calls(calls[message.pk])
        if not self.has_more:
            self.is_replaying = False
            yield from self.of_turn(turn) if turn else ()

    def snapshot(self) -> tuple[int, Turn | None, list[Message], set[int]]:
        """The count of rewinds, the last turn, the new messages, and those of them with calls.

        It is one statement so that they agree: a draft never comes with its finished answer.
        """
        query = f"""
            SELECT rewinds, EXISTS (SELECT 1 FROM chat_call WHERE message_id = said.id),
                talk.agent_id, handoff_status, has_attachments,
                {instances.columns(Turn, "turn")}, {instances.columns(Message, "said")}
            FROM chat_conversation talk
            LEFT JOIN chat_turn turn
                ON turn.id = (SELECT MAX(id) FROM chat_turn WHERE conversation_id = talk.id)
            LEFT JOIN chat_message said
                ON said.conversation_id = talk.id AND said.id > %s AND superseded_at IS NULL
            WHERE talk.id = %s AND talk.user_id = %s AND NOT is_deleted
            ORDER BY said.id LIMIT {MESSAGES_A_READ}
        """
        rows = sql.rows(query, self.position.place[0], self.conversation.hex, self.user_id)
        if not rows:
            raise NotFound  # It has been deleted, erased, or carried over to someone else.
        start = 5 + len(instances.table_of(Turn).names)
        [turn] = instances.load_each([Turn], rows[0][5:])
        if turn:
            known = {"agent_id": rows[0][2], "handoff_status": rows[0][3], "user_id": self.user_id}
            turn.conversation = instances.new(Conversation, id=self.conversation, **known)
        messages = with_authors(instances.load(Message, row[start:]) for row in rows if row[start])
        if rows[0][4]:
            files.load(self.conversation, messages)
        return rows[0][0], turn, messages, {row[start] for row in rows if row[1]}

    def in_doubt(self) -> set[int]:
        """The messages whose calls may have been left half sent, or been reopened unannounced."""
        query = f"""
            SELECT DISTINCT message_id FROM chat_call
            WHERE conversation_id = %s AND message_id <= %s
                AND (later_result != '' OR status IN ({", ".join(["%s"] * len(OPEN_CALL))}))
                AND message_id IN (
                    SELECT id FROM chat_message WHERE conversation_id = %s AND superseded_at IS NULL
                )
        """
        key, last = self.conversation.hex, self.position.place[0]
        return {last, *(row[0] for row in sql.rows(query, key, last, *map(str, OPEN_CALL), key))}

    def of_message(self, message: Message) -> Events:
        position = self.position
        is_answer = message.role == "assistant"
        if is_answer and not self.is_replaying and position.draft.is_start_of(message.text):
            yield from self.of_text(message.text[position.draft.length :])
        position.place = (message.pk, 0)
        if is_answer or (message.role == "user" and not message.about_id):
            position.draft = Draft()
        if message.is_shown:
            yield self.event("message", self.reader.message(message))

    def of_calls(self, calls: list[Call]) -> Events:
        position = self.position
        for call in calls:
            place = (call.message_id or 0, call.position + 1)
            state = checksum(*call.state)
            # One that has ended changes only if a late answer reopens it, and then has a second
            # result from there on.
            may_change = call.is_open or bool(call.later_result)
            sent = position.watched.pop(place, None)
            if may_change:
                position.watched[place] = state
            if place > position.place or (may_change if sent is None else sent != state):
                position.place = max(position.place, place)
                yield self.event("call", self.reader.call(call))

    def of_turn(self, turn: Turn) -> Events:
        self.draft_key, self.is_working = turn.draft_key, turn.is_working
        status = content.of_status(turn.conversation, turn)
        if (state := checksum(turn.pk, *status.values())) != self.position.status:
            self.position.status = state
            if not turn.is_working:
                self.position.draft = Draft()
            yield self.event("status", status)
        if turn.draft:
            saved = TextWritten(
                type="text_written", draft_key=turn.draft_key, offset=0, text=turn.draft
            )
            yield from self.write(saved)

    def draft_sent(self) -> Draft:
        """What the client has of the answer that is being written."""
        draft, key = self.position.draft, checksum(self.draft_key)
        return draft if draft.key == key else Draft(key)

    def can_follow(self, written: TextWritten) -> bool:
        is_current = written["draft_key"] == self.draft_key
        return is_current and written["offset"] <= self.draft_sent().length

    def write(self, written: TextWritten) -> Events:
        """Whatever of this text follows on from what the client has. It takes no query."""
        draft = self.draft_sent()
        if self.can_follow(written) and (
            new := written["text"][draft.length - written["offset"] :]
        ):
            self.position.draft = draft
            yield from self.of_text(new)

    def of_text(self, text: str) -> Events:
        if text:
            before = self.position.draft
            self.position.draft = before.with_more(text)
            yield self.event("text", {"text": text, "offset": before.length})
