"""What a card says of the request itself, with sensitive values masked."""

from collections.abc import Iterator
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from agentsite.messengers.literal import literal, row
from agentsite.messengers.service import Line, Span
from audit import masking
from audit.lib import site_time
from chat.calls import display, files, grounds, provenance, repeats, restored
from chat.engine import staff_questions
from chat.models import Call, CallStatus, in_words
from tools_admin import error_texts
from tools_admin.access import runs_as


class Details:
    def __init__(self, call: Call) -> None:
        assert call.tool
        self.call, self.mask = call, masking.mask_for(call.conversation_id)
        # An argument may have been marked since the request was made.
        self.sensitive = [
            *call.definition.sensitive_names,
            *call.tool.live.definition.sensitive_names,
        ]
        # Users and models choose the sensitive values, and so could hide any other behind one.
        self.hides_more = False
        self.lines = [*self.arguments(), *self.answer(), *self.facts(), *self.warnings()]
        self.lines += self.exchanges()

    def masked(self, values: dict[str, Any]) -> dict[str, Any]:
        by_name = masking.by_name(values, self.sensitive)
        by_value = self.mask(by_name)
        self.hides_more |= by_value != by_name
        return by_value

    def arguments(self) -> Iterator[Line]:
        call, origins = self.call, provenance.of(self.call)
        if about := call.definition.description.strip().partition("\n")[0]:
            yield [literal(Truncator(about).chars(300))]
        for name, value in self.masked(files.with_names(call)).items():
            yield row(display.argument_name(call, name), value)
            for kind, tool in origins.get(name, []):
                if kind in {"file", "part_of_file"}:  # Its name is anyone's text.
                    yield [Span(f"↳ {origin_note(kind, '')}"), literal(self.mask(tool))]
                elif note := origin_note(kind, tool):
                    yield [Span(f"↳ {note}")]
        for name, value in self.masked(call.bound).items():
            yield row(display.argument_name(call, name), value)
            yield [Span("↳ " + _("set by the server"))]
        if names := [display.argument_name(call, name) for name in call.left_out]:
            yield row(_("Not given"), ", ".join(names))

    def answer(self) -> Iterator[Line]:
        if not (content := self.call.question.get("content")):
            return
        if self.call.is_asking:
            yield warning(
                _(
                    "This call was approved and is running. Its tool has asked the user a "
                    "question, and gets the answer only if you approve that too."
                )
            )
        yield row(_("The tool asked"), self.mask(self.call.question["message"]))
        for name, value in self.masked(content).items():
            yield row(in_words(name), value)

    def facts(self) -> Iterator[Line]:
        call = self.call
        role = _("In the name of") if call.via else _("Asked by")
        yield row(_("On behalf of") if call.made_by else role, call.user.username)
        if call.made_by:
            yield row(_("Made by"), call.made_by.username)
        if not call.awaiting:
            return
        if identity := runs_as.in_words(call.source, call.user):
            yield row(_("Runs as"), self.mask(identity))
        yield row(_("Why it is here"), self.mask(grounds.of(call).now))
        if call.expires_at:
            yield row(_("Expires"), site_time.written(call.expires_at))

    def exchanges(self) -> Iterator[Line]:
        """What approvers have asked the user, for as long as it bears on a decision."""
        if self.call.awaiting != "staff" or self.call.conversation.is_deleted:
            return
        for question, answer in staff_questions.of(self.call):
            yield row(_("Staff asked"), self.mask(question.text))
            if answer:
                yield row(
                    _("The user answered"), self.mask(answer.text) or _("Sent files, with no text.")
                )
            else:
                yield warning(_("The user has not answered yet."))

    def warnings(self) -> Iterator[Line]:
        call = self.call
        if call.status != CallStatus.WAITING:
            return
        identical = None if call.is_read else call.recent_identical()
        if identical and identical.ended_at:
            words = _("This is a repeat: exactly the same was done at %(time)s.")
            yield warning(words % {"time": site_time.written(identical.ended_at)})
        if (earlier := repeats.earlier_change(call)) and earlier != identical:
            # Not its values: they may hold the secrets of another conversation.
            names = [one.name for one in repeats.differences(earlier, call)]
            differing = [display.argument_name(call, name) for name in self.mask(names)]
            yield warning(_("This may repeat an earlier request."))
            yield row(earlier.status_label, site_time.written(earlier.created_at))
            yield row(_("What differs"), ", ".join(differing) or _("Nothing differs."))
        if after_restore := restored.warning(call):
            yield warning(after_restore)
        if call.error:
            yield [Span("⚠ "), literal(error_texts.translated(self.mask(call.error)))]


def warning(words: str) -> Line:
    return [Span(f"⚠ {words}")]


def origin_note(kind: str, tool: str) -> str:
    """For the kinds that `provenance.of` gives."""
    notes = {
        "untrusted": "⚠ " + _("from untrusted content in %(tool)s"),
        "part": "⚠ " + _("partly from untrusted content in %(tool)s"),
        "page": "⚠ " + _("from the page, not typed by the user"),
        "part_of_page": "⚠ " + _("partly from the page"),
        "file": "⚠ " + _("from the file %(tool)s"),
        "part_of_file": "⚠ " + _("partly from the file %(tool)s"),
        "picture": "⚠ " + _("not in any text: it may be from a picture"),
        "attached": _("attached by the user"),
        "nowhere": "⚠ " + _("appears nowhere in the conversation"),
        "edited": _("edited by a person"),
        "user": _("typed by the user"),
        "staff": _("typed by staff"),
        "tool": _("returned by %(tool)s"),
        "default": _("the default"),
    }
    return notes.get(kind, "") % {"tool": tool}
