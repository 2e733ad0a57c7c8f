"""A conversation's files in a request: what is said of each, and which pictures have room."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import F
from django.db.models.functions import Left, Length

from audit.lib.text import to_json
from chat.llm.protocol import (
    AssistantMessage,
    Entry,
    File,
    Image,
    Note,
    Outcome,
    Request,
    UserMessage,
)
from chat.models import Attachment, Conversation
from chat.prompt import window
from chat.toolset import file_pages
from tools_admin import storage
from tools_admin.readers.limits import PREVIEW_SIDE

# Anthropic's rate. Most others charge less.
PIXELS_A_TOKEN = 750
FEWEST_TOKENS = 256
# Providers limit a request's pictures, and its size.
MOST_PICTURES = 20
SHARE_FOR_NEW_PICTURES = 0.75
# A file's facts and labels, without its name and text.
FILE_BYTES = 400
SHORTEST_TEXT = 300

SHOWN = "It is with this message. The pictures are in the order of this list."
CANNOT_SEE = "You cannot see pictures. Do not guess what it shows. A tool can still be given it."
NO_ROOM = "It was left out to save room, so you cannot see it now."
NOT_LOADED = "It could not be loaded, so you cannot see it now."
RETURNED = (
    "The calls above returned these files, and the user can download them. "
    "Carry on with the user's request."
)


def tokens_of(picture: Attachment) -> int:
    """Of its scaled copy."""
    scale = PREVIEW_SIDE / max(picture.width, picture.height, PREVIEW_SIDE)
    return max(int(picture.width * picture.height * scale**2) // PIXELS_A_TOKEN, FEWEST_TOKENS)


def told(file: Attachment, text: str, length: int = 0) -> dict[str, Any]:
    """For a model that is sent no picture. `text` and `length` are those of `file_pages.page`."""
    is_picture = file.media_type.startswith("image/")
    more = {"picture": CANNOT_SEE} if is_picture else file_pages.page(file, text, length=length)
    return file_pages.named(file) | more


class Files:
    """Those from a message on. With none, nothing is read and nothing is changed."""

    def __init__(self, conversation: Conversation, start: int = 0, *, sees: bool = False) -> None:
        self.sees = sees
        self.sent: dict[int, list[Any]] = defaultdict(list)
        self.returned: dict[str, list[Attachment]] = defaultdict(list)
        # Newest first, each with the message that it came with or after.
        self.pictures: list[Any] = []
        self.chosen: list[Attachment] = []
        self.answers: list[Attachment] = []
        if conversation.has_attachments:
            self.read(conversation, start)

    def read(self, conversation: Conversation, start: int) -> None:
        shown = conversation.attachments.shown()
        sent = shown.filter(message__gte=start).annotate(
            place=F("message"),
            beginning=Left("text", file_pages.PAGE_LENGTH + 1),
            length=Length("text"),
        )
        returned = shown.filter(call__message__gte=start, call__status="done")
        files: list[Any] = [*sent, *returned.annotate(place=F("call__message"))]
        self.answers = list(returned.filter(media_type__startswith="text/", text=""))
        for file in files:
            if file.call_id:
                self.returned[file.call_id.hex].append(file)
            else:
                self.sent[file.message_id].append(file)
        pictures = (one for one in files if one.is_image and self.sees)
        self.pictures = sorted(pictures, key=lambda one: (one.place, one.number), reverse=True)

    def weighed(self, weights: list[window.Weight]) -> list[window.Weight]:
        """A document's text counts as a long result, and so is left out before any talk is."""

        def with_files(one: window.Weight) -> window.Weight:
            files = self.sent[one.id]
            talk = sum(FILE_BYTES + len(file.name.encode()) for file in files)
            texts = sum(len(to_json(file.beginning).encode()) for file in files if file.length)
            return replace(one, talk=one.talk + talk, results=one.results + texts)

        return [with_files(one) if one.id in self.sent else one for one in weights]

    def new_pictures(self, weights: Sequence[window.Weight]) -> list[Attachment]:
        """Those of the latest exchange. Only they take room from text."""
        question = next((one.id for one in weights if one.is_question), 0)
        return [one for one in self.pictures if one.place >= question][:MOST_PICTURES]

    def choose(self, start: int, tokens: int, always: Sequence[Attachment]) -> None:
        """The newest pictures that fit."""
        for picture in self.pictures[:MOST_PICTURES]:
            tokens -= tokens_of(picture)
            if picture not in always and (tokens < 0 or picture.place < start):
                break
            self.chosen.append(picture)

    @property
    def tokens(self) -> int:
        return sum(map(tokens_of, self.chosen))

    def of_message(self, message: int, *, with_text: bool) -> tuple[File, ...]:
        return tuple(self.sent_as(file, with_text) for file in self.sent.get(message, ()))

    def sent_as(self, file: Any, with_text: bool) -> File:
        facts = file_pages.named(file)
        if file in self.chosen:
            return File(facts | {"picture": SHOWN}, Image(file.sha256, file.preview_type))
        if file.is_image and self.sees:
            return File(facts | {"picture": NO_ROOM})
        if file.length > SHORTEST_TEXT and not with_text:
            how = file_pages.how_to_read(file.ref, 1)
            return File(facts | {"note": f"Its text was left out to save room. To read it, {how}"})
        return File(told(file, file.beginning, file.length))

    def with_returned(self, history: Iterable[Entry]) -> Iterator[Entry]:
        """A tool's result can be only text, so its pictures follow it in a note.

        So does the name of a file that the result does not mention, because it is that file.
        """
        for entry in history:
            yield entry
            made = entry.calls if isinstance(entry, AssistantMessage) else ()
            made = [entry.call] if isinstance(entry, Outcome) else made
            files = [
                self.returned_as(file)
                for call in made
                if call.status == "done"
                for file in self.returned.get(call.key, ())
                if file in self.chosen or file in self.answers
            ]
            if files:
                yield Note(RETURNED, files)

    def returned_as(self, file: Attachment) -> File:
        return self.sent_as(file, False) if file.is_image else File(file_pages.named(file))


def with_shorter_texts(message: UserMessage, excess: int) -> UserMessage:
    """The last resort, when the newest documents do not fit even alone."""
    total = sum(len(to_json(one.facts.get("text", "")).encode()) for one in message.files)
    share = 1 - excess / max(total, 1)

    def shorter(file: File) -> File:
        if len(text := file.facts.get("text", "")) <= SHORTEST_TEXT:
            return file
        beginning = text[: max(int(len(text) * share), SHORTEST_TEXT)]
        note = f"Only its beginning fits. For more, {file_pages.how_to_read(file.facts['file'], 1)}"
        return File(file.facts | {"text": beginning, "next": note})

    return replace(message, files=tuple(map(shorter, message.files)))


def with_bytes(request: Request, pictures: Sequence[Attachment]) -> tuple[Request, list[str]]:
    """The request as it is sent, and the ids of the pictures that could not be loaded for it.

    Call it in no transaction. A picture that is lost must not end its conversation.
    """
    if not pictures:
        return request, []
    contents, lost = {}, []
    for picture in pictures:
        try:
            contents[picture.ref] = storage.get(picture.preview_key)
        except storage.StorageError:
            lost.append(picture.ref)

    def loaded(file: File) -> File:
        if not file.image:
            return file
        if content := contents.get(file.facts["file"]):
            return replace(file, image=replace(file.image, content=content))
        return File(file.facts | {"picture": NOT_LOADED})

    history = [
        replace(entry, files=tuple(map(loaded, entry.files)))
        if isinstance(entry, UserMessage | Note)
        else entry
        for entry in request.history
    ]
    return replace(request, history=history), lost
