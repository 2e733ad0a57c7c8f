"""The schema of a scenario, which is the same in its file, its form and the database."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

from django.utils.translation import gettext as _
from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from chat.actions.messaging import MAX_PAGE_LENGTH
from chat.llm.protocol import ASK_FOR_A_PERSON
from chat.scenarios import matching
from tools_admin.catalog import agents
from tools_admin.definitions.base import Strict
from tools_admin.definitions.tool_and_agent import Schema, Then

MAX_TURNS = 20
MAX_CALLS = 100
MAX_FILES = 20
USUAL_RESULT = {"ok": True}


def tool_names() -> dict[str, str]:
    """Each tool's name, by the key that stored scenarios have for it.

    That is its id, or for the application's own its name. A catalog's namesake wins.
    """
    return {ASK_FOR_A_PERSON: ASK_FOR_A_PERSON} | agents.names_by_id()


def as_list(value: Any) -> Any:
    """Wrap a lone item in a list, and turn integers into text, as YAML reads 1024 as a number."""
    items = value if isinstance(value, list) else [value]
    return [str(item) if type(item) is int else item for item in items]


def as_name(value: Any) -> Any:
    """Normalise Unicode and spaces, so that names that look the same are the same."""
    return " ".join(normalize("NFC", str(value)).split()) if type(value) in (str, int) else value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=32_000)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
Page = Annotated[str, Field(max_length=MAX_PAGE_LENGTH), BeforeValidator(as_name)]
TurnNumber = Annotated[int, Field(ge=0, le=MAX_TURNS)]


class Expected(Strict):
    tool: str
    arguments: Annotated[dict[str, Any], BeforeValidator(matching.checked)] = {}
    # What the model is given back: the result, unless the tool fails or a person says no.
    result: Any = USUAL_RESULT
    error: str = ""
    rejected: bool = False
    then: Then | None = None
    turn: TurnNumber = 0
    optional: bool = False


class Attached(Strict):
    """A file that comes with a turn. By its name it may be a picture, which no model is shown."""

    name: Annotated[Text, Field(max_length=200), BeforeValidator(as_name)]
    text: Annotated[str, Field(max_length=100_000)] = ""
    turn: Annotated[int, Field(ge=1, le=MAX_TURNS)] = 1


class OwnTool(Strict):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: Annotated[str, Field(max_length=10_000)]
    parameters: Schema = {}


class Spec(Strict):
    name: Annotated[Text, Field(max_length=200), BeforeValidator(as_name)]
    agent: str = ""
    user: str = ""
    note: Annotated[str, Field(max_length=2000)] = ""
    say: Annotated[Texts, Field(min_length=1, max_length=MAX_TURNS)]
    # The page that each of `say` is sent from. One that is empty or left out has none.
    pages: Annotated[list[Page], BeforeValidator(as_list)] = []
    # Calls know them as file_1, file_2 and so on.
    files: Annotated[list[Attached], Field(max_length=MAX_FILES)] = []
    expect: Annotated[list[Expected], Field(max_length=MAX_CALLS)] | None = None
    any_order: bool = False
    never: Texts = []
    # The turn whose answer is a question. `true` is the first.
    asks: TurnNumber = 0
    answer_has: Texts = []
    until: Literal["answer", "calls"] = "answer"
    # In place of an agent and a user.
    tools: list[OwnTool] = []
    instructions: Annotated[str, Field(max_length=100_000)] = ""

    @model_validator(mode="after")
    def makes_sense(self) -> Self:
        expected = self.expect or []
        if self.expect is None and not (self.never or self.asks or self.answer_has):
            raise ValueError(
                _("it could never fail: expect some calls, or no call at all ([] in a file)")
            )
        turns = [one.turn for one in expected] + [one.turn for one in self.files]
        if max([self.asks, len(self.pages), *turns]) > len(self.say):
            raise ValueError(_("it names a turn in which the user says nothing"))
        if both := {call.tool for call in expected} & set(self.never):
            raise ValueError(_("%s is both expected and forbidden") % min(both))
        if self.until == "calls" and (self.answer_has or self.asks or self.say[1:]):
            raise ValueError(_("`until: calls` is for one turn, whose answer is not looked at"))
        return self

    def with_tools(self, rename: Callable[[str], str]) -> "Spec":
        """A copy with each tool passed through `rename`: from names to ids, or back."""
        if self.tools:
            return self
        expect = self.expect and [
            call.model_copy(update={"tool": rename(call.tool)}) for call in self.expect
        ]
        return self.model_copy(update={"expect": expect, "never": list(map(rename, self.never))})

    def written(self) -> dict[str, Any]:
        content = self.model_dump(exclude_defaults=True)
        return content | ({"say": self.say[0]} if len(self.say) == 1 else {})
