"""Waiting for the answer to a tool's question, in the call's own thread and not in a worker's."""

import logging

from django.db import DatabaseError, InterfaceError, connections
from django.utils import timezone

from audit import log
from chat.calls import call_state, questions
from chat.engine import turn_state
from chat.exceptions import NotFound
from chat.models import Call, CallStatus
from chat.runtime import process
from tools_admin.exceptions import CatalogError
from tools_admin.lib import threads
from tools_admin.sources.questions import Answer, Question

logger = logging.getLogger(__name__)

LOOK_SECONDS = 0.5
UNANSWERED = Answer("cancel")


def ask(sent: Call, question: Question) -> Answer:
    """Show the question, and block until it is answered, withdrawn, too old or stopped."""
    try:
        return answer_to(sent, question) if show(sent, question) else UNANSWERED
    except (DatabaseError, InterfaceError, NotFound) as error:
        logger.warning("A tool's question was given up: %s", error)
        connections.close_all()
        return UNANSWERED
    finally:
        threads.release_connection()


def show(sent: Call, question: Question) -> bool:
    try:
        stored, problem = questions.checked(question), ""
    except CatalogError as error:
        stored, problem = {}, str(error)
    with turn_state.locked_call(sent) as call:
        if not call.is_running_as(sent):
            return False
        if problem:
            call_state.record("call.asked", log.SYSTEM, call, error=problem)
            return False
        questions.put(call, stored)
        if call.turn_id:
            turn_state.mark_unread(call.conversation)
    return True


def answer_to(sent: Call, question: Question) -> Answer:
    """The database is asked, since the answer may be given to any process."""
    ours = Call.objects.filter(pk=sent.pk, status=CallStatus.RUNNING, lease=sent.lease)
    while call := ours.only("status", "question", "awaiting", "expires_at").first():
        if not call.is_asking:
            return Answer(call.question["action"], call.question["content"])
        assert call.expires_at
        threads.release_connection()
        is_stopping = process.stopping.wait(LOOK_SECONDS)
        if is_stopping or question.is_withdrawn() or call.expires_at <= timezone.now():
            with turn_state.locked_call(sent) as current:
                if current.is_running_as(sent) and current.expires_at == call.expires_at:
                    questions.cancel(current)
    return UNANSWERED
