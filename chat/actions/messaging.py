"""What a user does to a conversation. The page, the socket and the API all come through here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone, translation
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from audit import log
from audit.lib import instances
from audit.lib.text import storable
from chat.actions import editing
from chat.attachments import sending
from chat.billing import handoff_limits, rates, visitor_limits
from chat.calls import assent, call_state, connecting, decided, results
from chat.engine import rewind, staff_questions, structured_output, turn_state, typed_yes
from chat.exceptions import Conflict, Invalid, NotFound
from chat.models import Attachment, Conversation, Message, Turn, TurnStatus
from chat.models.conversations import CHATS
from chat.notifications import staff
from chat.runtime import events, locks
from tools_admin.access import rights
from tools_admin.catalog import agents
from tools_admin.definitions.tool_and_agent import Schema
from tools_admin.models import Agent, User

MAX_MESSAGE_LENGTH = 32_000
MAX_KEY_LENGTH = 64
MAX_PAGE_LENGTH = 500
TITLE_LENGTH, LONGEST_TITLE = 60, 100
CONVERSATIONS_PER_MINUTE = 600

Addressee = Literal["staff", "assistant"] | None


def conversation_of(user: User, conversation_id: UUID) -> Conversation:
    found = Conversation.objects.filter(CHATS, pk=conversation_id).first()
    if found and found.user_id == user.pk:
        return found
    if found:
        log.record_denial(user, f"conversation {conversation_id}", "someone else's")
    raise NotFound(_("There is no such conversation."))


@contextmanager
def locked_for(user: User, conversation_id: UUID) -> Iterator[Conversation]:
    """Lock a conversation that is this user's own."""
    with turn_state.locked(conversation_id) as conversation:
        if is_theirs := conversation.user_id == user.pk and conversation.is_chat:
            yield conversation
    if not is_theirs:
        conversation_of(user, conversation_id)  # It refuses, and records that.


def agent_named(user: User, agent_name: str) -> Agent:
    agent = rights.agents_for(user).filter(name=storable(agent_name)).first()
    agent = agent or rights.agents_for(user).filter(name=agents.renamed_from(agent_name)).first()
    if not agent:
        raise NotFound(_("You have no assistant of that name."))
    return agent


def start_conversation(user: User, agent_name: str) -> Conversation:
    agent = agent_named(user, agent_name)
    limit = max(CONVERSATIONS_PER_MINUTE, settings.AGENTSITE_MESSAGES_PER_MINUTE)
    # It was last active after it was begun, and that column has an index.
    begun = "chat_conversation WHERE active_at > %(since)s AND user_id = %(user)s"
    rates.check(limit, begun, user=user.pk)
    visitor_limits.check_new_conversation(user)
    return instances.insert(Conversation(user=user, agent=agent, is_free_of_secrets=True))


def sent_under(user: User, key: str) -> Turn | None:
    if len(key) > MAX_KEY_LENGTH or key != storable(key):
        raise Invalid(_("A message's key can have at most %d plain characters.") % MAX_KEY_LENGTH)
    # Its index is partial, and is used only if the query repeats that condition.
    same = 'WHERE user_id = %s AND "key" = %s AND NOT ("key" = \'\')'
    return next(iter(instances.select(Turn, same, user.pk, key)), None) if key else None


def has_arrived(user: User, conversation_id: UUID, key: str) -> bool:
    if sent_under(user, key):
        return True
    conversation = conversation_of(user, conversation_id)
    return staff_questions.has_key(conversation, key) or typed_yes.has_key(conversation, key)


def start_with_message(
    user: User, agent_name: str, text: str, key: str = "", page: str = ""
) -> Conversation:
    with transaction.atomic():
        locks.lock_user(user.pk)
        if earlier := sent_under(user, key):
            return earlier.conversation
        conversation = start_conversation(user, agent_name)
        send_message(user, conversation.pk, text, key=key, page=page)
    return conversation


def cleaned(text: str, may_be_empty: bool = False) -> str:
    text = storable(text).replace("\r\n", "\n").strip()
    if not (text or may_be_empty):
        raise Invalid(_("Write a message first."))
    if len(text) > MAX_MESSAGE_LENGTH:
        raise Invalid(too_long() % {"limit": MAX_MESSAGE_LENGTH, "length": len(text)})
    return text


def as_page(text: str) -> str:
    """One line. It is cut and not refused, since the user did not write it and cannot mend it."""
    line = " ".join(storable(text).split())
    return line if len(line) <= MAX_PAGE_LENGTH else line[: MAX_PAGE_LENGTH - 1] + "…"


def too_long() -> str:
    return _("A message can have at most %(limit)s characters; this has %(length)s.")


def send_message(
    user: User,
    conversation_id: UUID,
    text: str,
    schema: Schema | None = None,
    *,
    key: str = "",
    replaces: int | None = None,
    page: str = "",
    to: Addressee = None,
    attachments: Sequence[UUID | str] = (),
    has_buttons: bool = True,
) -> None:
    """With a `schema`, the answer is an object that fits it. `replaces` is a message to edit.

    `page` is what a website says of the page that the user is on. Unless `to` says otherwise, a
    plain message answers an approver's open question if there is one.

    `attachments` are the ids of files that were added to this conversation and not yet sent. With
    files, the text may be empty. An edit keeps the files of the message that it corrects.

    `has_buttons` is whether the user sees our own cards, and can be pointed to their buttons.
    """
    page = as_page(page)
    schema = None if schema is None else structured_output.checked(schema)
    with locked_for(user, conversation_id) as conversation:
        locks.lock_user(user.pk)
        if earlier := sent_under(user, key):
            if earlier.conversation_id != conversation.pk:
                raise Conflict(_("That key was used for a message in another conversation."))
            return
        if staff_questions.has_key(conversation, key):
            return
        if assent.may_be_one(text) and typed_yes.has_key(conversation, key):
            return
        files = sending.chosen(user, conversation, attachments)
        edited = None if replaces is None else rewind.message_to_edit(conversation, replaces)
        earlier_files = sending.of_message(conversation, edited)
        text = cleaned(text, may_be_empty=bool(files or earlier_files))
        is_plain = not (edited or schema)
        if is_plain and to != "assistant" and (question := staff_questions.open_in(conversation)):
            return staff_questions.answer(conversation, question, text, key, page, files)
        if to == "staff":
            raise Conflict(_("Staff are no longer waiting for an answer, so that was not sent."))
        last = conversation.last_turn()
        refuse_if_working(last)
        if not is_plain:
            refuse_if_with_staff(conversation)
        elif last and not files and (call := typed_yes.call_meant_by(text, last)):
            return typed_yes.answer(last, call, text, key, has_buttons)
        if edited and last:
            editing.make_way(user, conversation, last, edited)
            forget_title_from(conversation, edited, earlier_files)
            files = sending.with_those_kept(conversation, earlier_files, files)
            cleaned(text, may_be_empty=bool(files))
        if last and last.status == TurnStatus.WAITING:
            move_on_from(last, user)
        turn = begin_turn(user, conversation, last, is_message=not schema, schema=schema, key=key)
        original = edited.first_wording if edited else None
        message = turn_state.add_message(
            turn, "user", text, is_edit=bool(edited), original=original, page=page
        )
        sending.send_with(conversation, message, files)
        more = {"schema": schema, "replaces": replaces, "page": page, **sending.for_the_log(files)}
        status = "" if turn.is_working else "to_staff"
        turn_state.record(
            "message.sent", user, turn, status, text=text, **{k: v for k, v in more.items() if v}
        )
        if not (was_listed := conversation.title) or was_listed == title_before_any_message():
            conversation.change(title=title_from(text, files))
            events.title_changed(conversation)
            if was_listed:
                events.list_changed(user.pk)


def title_from(text: str, files: list[Attachment]) -> str:
    return as_title(text or ", ".join(one.name for one in files), TITLE_LENGTH)


def title_before_any_message() -> str:
    return _("Asking for a person")


def forget_title_from(conversation: Conversation, edited: Message, files: list[Attachment]) -> None:
    """Unless the user has chosen it, so that the edit gives a new one."""
    if conversation.title == title_from(edited.text, files):
        conversation.change(title="")
        events.list_changed(conversation.user_id)


def as_title(text: str, length: int) -> str:
    # Sliced as well: the truncator does not count combining marks, and the column does.
    return Truncator(" ".join(text.split())).chars(length)[:LONGEST_TITLE]


def move_on_from(waiting: Turn, user: User) -> None:
    """What staff are deciding, or had a hand in, goes on. What only the user holds up lapses."""
    for call in turn_state.unanswered(waiting):
        is_approved = call.awaits_connection and call.is_approved_by_staff
        if call.awaiting == "staff" or is_approved or decided.is_confirmation_from_staff(call):
            call_state.let_outlive_its_turn(call)
        elif call.awaits_connection:
            call_state.end(call, connecting.passed_over(call), user)
    turn_state.close(waiting, TurnStatus.DONE, results.WROTE_AGAIN, user)


def refuse_if_working(last: Turn | None) -> None:
    if last and last.is_working:
        raise Conflict(_("The assistant is still answering. Wait for it, or stop it."))


def begin_turn(
    user: User,
    conversation: Conversation,
    last: Turn | None,
    is_message: bool = False,
    **fields: Any,
) -> Turn:
    """Only a plain message has any use for a turn in which the model is silent."""
    conversation.user, version = rights.with_agent(user.pk, conversation.agent_id)
    if not version:
        raise NotFound(_("This assistant is no longer available to you."))
    rates.check_allowance(user.pk)
    is_for_staff = handoff_limits.is_for_staff_alone(conversation)
    if is_for_staff and not is_message:
        raise Conflict(_("The assistant cannot answer now. Staff will see what you write."))
    fields |= {"started_by_user": True, **locale_now()}
    if conversation.handoff_status:
        events.inbox_changed()
    if conversation.is_with_staff:
        staff.customer_wrote(conversation)
    if is_for_staff:
        return turn_state.without_model(conversation, last, **fields)
    return turn_state.begin(conversation, last, version, **fields)


def locale_now() -> dict[str, str]:
    language = translation.get_language() or settings.LANGUAGE_CODE
    return {"language": language, "time_zone": timezone.get_current_timezone_name()}


def refuse_if_with_staff(conversation: Conversation) -> None:
    if conversation.is_with_staff:
        raise Conflict(_("That cannot be done while you are talking to a member of staff."))


def retry(user: User, conversation_id: UUID) -> None:
    """Ask the model again from where it failed or was stopped. Calls already made stay made."""
    with locked_for(user, conversation_id) as conversation:
        locks.lock_user(user.pk)
        refuse_if_with_staff(conversation)
        last = conversation.last_turn()
        if not last or last.status not in {TurnStatus.FAILED, TurnStatus.STOPPED}:
            raise Conflict(_("There is nothing to retry."))
        if last.replaces:
            rewind.take_back_answer(conversation, last.replaces)
        turn = begin_turn(user, conversation, last, schema=last.schema, replaces=last.replaces)
        turn_state.record("turn.retried", user, turn)


def regenerate(user: User, conversation_id: UUID, message_id: int) -> None:
    """Have the last answer written again, from the calls already made and their results."""
    with locked_for(user, conversation_id) as conversation:
        locks.lock_user(user.pk)
        refuse_if_with_staff(conversation)
        refuse_if_working(last := conversation.last_turn())
        rewind.before_regenerating(conversation, message_id)
        turn = begin_turn(
            user, conversation, last, schema=last and last.schema, replaces=message_id
        )
        turn_state.record("turn.regenerated", user, turn, replaces=message_id)


def stop(user: User, conversation_id: UUID) -> None:
    with locked_for(user, conversation_id) as conversation:
        turn = turn_state.lock_open_turn(conversation)
        if not turn:
            return
        draft = turn_state.stop(
            turn, gettext_noop("Stop was pressed before this could finish."), user
        )
        turn_state.add_message(turn, "notice", _("Stopped."))
        turn_state.record("turn.stopped", user, turn, "cancelled", text=draft)
