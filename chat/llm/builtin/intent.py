"""What the user wants, as the model puts it once for each message: a sentence, and one tool.

Having said that in English, a small model names the right tool far more often. Asked anew after
each result, it would drift to whatever the result suggests.
"""

from dataclasses import dataclass, replace

from chat.llm.builtin.checks.record import Record
from chat.llm.builtin.next_step import answer_among
from chat.llm.builtin.runtime.server import OnTokens, Server
from chat.llm.protocol import Request, UserMessage

END_OF_THINKING = "\n</think>\n"
WANTS, WITH_THE_TOOL = "The user wants", '. The function for that is "'
LONGEST = 30  # tokens


@dataclass(frozen=True)
class Intent:
    sentence: str
    tool: str

    def __str__(self) -> str:
        return f'{self.sentence}{WITH_THE_TOOL}{self.tool}".'


def intent_in(prompt: str, request: Request, server: Server, on_tokens: OnTokens) -> Intent | None:
    """`prompt` ends with the user's message and the opening of a reply. None if it is refused."""
    begun = prompt.removesuffix(END_OF_THINKING)
    rest = server.go_on(begun + WANTS, on_tokens, n_predict=LONGEST, stop=[". ", "\n", "<"])
    if rest is None:
        return None
    sentence = WANTS + rest.rstrip(". ")
    names = tools_for(sentence, request)
    tool = server.choose(begun + sentence + WITH_THE_TOOL, names, on_tokens)
    return Intent(sentence, tool) if tool else None


def tools_for(sentence: str, request: Request) -> list[str]:
    """No change answers a question."""
    is_a_question = sentence.startswith(f"{WANTS} to know")
    names = (tool.name for tool in request.tools if tool.is_read or not is_a_question)
    return [*names, answer_among(request.tools).name]


def up_to_the_message(request: Request) -> Request:
    """Without all that came after the user last wrote."""
    history = list(request.history)
    while history and not isinstance(history[-1], UserMessage):
        history.pop()
    return replace(request, history=history, must_call=False, wanted=None)


def with_translation(request: Request, intent: Intent) -> Request:
    """A Russian message gains the sentence, which the model can match with English results."""
    if Record(request).language != "ru":
        return request
    *earlier, message = up_to_the_message(request).history
    assert isinstance(message, UserMessage)
    message = replace(message, text=f"{message.text}\n({intent.sentence}.)")
    return replace(request, history=[*earlier, message, *request.history[len(earlier) + 1 :]])
