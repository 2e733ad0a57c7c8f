"""The prompt that shows the model how to copy values out of a message."""

import json
from typing import Any

from ..protocol import ToolSpec
from .engine import Prompt, Slot
from .parameters import Parameter, parameters_of
from .words import clip, label, summary

_SYSTEM = (
    "Fill in the form with words copied from the message. "
    "Write null for a field that the message does not give."
)
_LESSONS = (
    "Form: find recipes\n- dish: What to cook.\n- cuisine: The country.\n"
    "- diet: One of vegan, halal, low_fat.\n"
    "Message: Have you got any recipes for lentil soup?",
    'dish: "lentil soup"\ncuisine: null\ndiet: null',
    "Form: order taxi\n- pickup: Where from.\n- destination: Where to.\n"
    "- size: One of small, large.\n- passengers: How many people.\n"
    "Message: Get me a big cab to 4 Mill Lane, Derby for 6 of us",
    'pickup: null\ndestination: "4 Mill Lane, Derby"\nsize: "large"\npassengers: 6',
    "Form: rename playlist\n- playlist: Its name now.\n- new_name: What to call it.\n"
    "Message: I'd like to give one of my playlists a better name",
    "playlist: null\nnew_name: null",
    "Form: leave note\n- person: Who it is for.\n- text: The note.\n"
    "- pinned: Keep it on top.\n- colour: One of red, green.\n"
    "Message: Tell Omar Reyes that the keys are under the mat, and pin it",
    'person: "Omar Reyes"\ntext: "the keys are under the mat"\npinned: true\ncolour: null',
)
MOST_FIELDS = 12


def fill_prompt(tool: ToolSpec, message: str, values: dict[str, Any], wanted: str) -> Prompt:
    """Ends where the value of `wanted` is to be written."""
    fields = [
        _field(parameter)
        for index, parameter in enumerate(parameters_of(tool.parameters))
        if index < MOST_FIELDS or parameter.name == wanted
    ]
    form = "\n".join([f"Form: {label(tool.name)}", *fields, f"Message: {message}"])
    filled = "".join(
        f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items()
    )
    return Prompt(Slot.FILL, _SYSTEM, [*_LESSONS, form], f"{filled}{wanted}:")


def _field(parameter: Parameter) -> str:
    choices = clip(", ".join(map(str, parameter.choices)), 300)
    about = [summary(parameter.description, 100), choices and f"One of {choices}."]
    return f"- {parameter.name}: {' '.join(filter(None, about))}"
