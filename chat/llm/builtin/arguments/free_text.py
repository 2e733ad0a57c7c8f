"""Finding free text, such as a name: the model quotes it, and rules trim or refuse the quote."""

import re
from collections.abc import Sequence

from chat.llm.builtin.arguments.candidates import Candidate
from chat.llm.builtin.arguments.dates import MONTHS, WEEKDAYS
from chat.llm.builtin.arguments.fill_prompt import NOT_SAID
from chat.llm.builtin.arguments.grammar import quotable, quotation_grammar
from chat.llm.builtin.arguments.parameters import Parameter, parameters_of
from chat.llm.builtin.runtime.engine import Engine, Prompt
from chat.llm.builtin.words import label, stem, stems, summary, words
from chat.llm.protocol import ToolSpec

# The model points well but judges poorly whether there was anything to point at. So a required
# value, or one that looks like a name, is taken on little confidence if the rules let it pass.
CONFIDENT = 0.5
PLAUSIBLE_NAME = 0.1
HOPELESS = 0.03
VAGUE = (
    "new another different somebody somewhere thing stuff help look find see change few make "
    "today tomorrow tonight soon later next week weekend right question info information"
)
REQUEST = re.compile(
    r"(?:I(?:['’]d| would)? (?:want|need|like)|(?:can|could|do) you|what|please)\b", re.I
)
IN_QUOTES = re.compile(r"""(?<!\w)["“']([^"“”]+?)["”'](?!\w)""")
SAMPLES = re.compile(r"such as|e\.g|for example|\blike\b|[(:'\"]\B|[(:]", re.IGNORECASE)


def quote(
    engine: Engine,
    prompt: Prompt,
    tool: ToolSpec,
    parameter: Parameter,
    message: str,
    taken: Sequence[Candidate],
) -> Candidate | None:
    """The part of the message that is the parameter's value, or None if it gives none."""
    spent = " ".join([*(message[c.start : c.end] for c in taken), *(str(c.value) for c in taken)])
    names = " ".join([tool.name, *(other.name for other in parameters_of(tool.parameters))])
    stale = stems(f"{names} {spent} {VAGUE}")
    if not stems(message) - stale:
        return None
    given, _ = engine.rank(prompt, [' "', NOT_SAID])
    if given < (HOPELESS if parameter.is_required else PLAUSIBLE_NAME):
        return None
    written = "".join(engine.write(prompt, grammar=quotation_grammar(message))).strip().strip('"')
    if not (at := re.search(rf"(?<!\w){re.escape(written)}", quotable(message))):
        return None
    found = tidy(tool, parameter, message, Candidate(written, *at.span()), taken)
    is_name = found.start > 0 and re.match(r"[A-Z]\w|\S+[-_\d]", found.value)
    if not parameter.is_required and not is_name and given < CONFIDENT:
        return None
    if given < CONFIDENT:  # "a book" is no title, when the title is described as a book's.
        about = (summary(parameter.description), summary(tool.description))
        stale |= stems(" ".join(SAMPLES.split(text)[0] for text in about))
    if not parameter.is_required:
        stale |= stems(" ".join([*MONTHS, *WEEKDAYS]))
    fresh = stems(found.value) - stale
    # With nothing to point at, the model tends to repeat the request.
    is_whole = len(message.split()) > 3 and len(written.split()) >= len(message.split()) - 1
    opens_message = not stems(message[: found.start])
    names_tool = stems(written) & stems(tool.name)
    if REQUEST.match(found.value) or (opens_message and names_tool) or is_whole:
        return found if parameter.is_required and given > CONFIDENT and len(fresh) > 1 else None
    if not parameter.is_required and any(map(found.overlaps, taken)):
        return None
    return found if fresh else None


def tidy(
    tool: ToolSpec, parameter: Parameter, message: str, found: Candidate, taken: Sequence[Candidate]
) -> Candidate:
    for at in IN_QUOTES.finditer(message):
        marked = Candidate(at[1], *at.span(1))
        if marked.overlaps(found) and not any(map(marked.overlaps, taken)):
            return marked
    end = found.end
    for other in taken:  # "jazz in the kitchen", when the room is a parameter of its own.
        typed = message[other.start : other.end] or label(str(other.value))
        tail = re.compile(rf" (?:in|on|at|for|to|from|by)(?: \w+)? {re.escape(typed)}\W*$", re.I)
        if len(found.value.split()) <= 8 and (cut := tail.search(message, found.start, end)):
            end = cut.start()
    pieces = list(re.compile(r"\S+").finditer(message, found.start, end))
    is_short = len(pieces) <= 4 and not parameter.is_list
    counts = any(other.kind in {"integer", "number"} for other in parameters_of(tool.parameters))

    def is_padding(piece: re.Match[str]) -> bool:
        word = piece[0].strip(",.?!")
        is_own_name = word.islower() and stem(word) in map(stem, words(parameter.name))
        is_taken = any(Candidate(word, *piece.span()).overlaps(other) for other in taken)
        return word in {"please", "instead"} or (is_short and (is_own_name or is_taken))

    while len(pieces) > 1 and is_padding(pieces[-1]):
        pieces.pop()
    while len(pieces) > 1 and (
        is_padding(pieces[0])
        or (is_short and pieces[0][0] in {"the", "a", "an", "some"})
        or (is_short and counts and pieces[0][0].isdigit() and pieces[1][0].islower())
    ):
        pieces.pop(0)
    start, end = (pieces[0].start(), pieces[-1].end()) if pieces else (0, 0)
    return Candidate(message[start:end].strip(" ,.?!:;'\""), start, end)
