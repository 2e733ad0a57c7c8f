"""The prompt that asks the model for one value in a message."""

import json
from collections.abc import Sequence
from typing import Any

from chat.llm.builtin.arguments.parameters import Parameter
from chat.llm.builtin.runtime.engine import Prompt, Slot
from chat.llm.builtin.words import clip, label, summary

NOT_SAID = " not"
TASK = (
    "Answer each question from the message alone. "
    "If the message does not give the answer, write: not said"
)
EXAMPLES: dict[tuple[str, str], dict[str, Any]] = {
    ("find recipes", "Have you got any recipes for lentil soup?"): {
        "dish (What to cook)": "lentil soup",
        "cuisine (The country)": None,
    },
    ("order taxi", "Get me a big cab to 4 Mill Lane, Derby for 6 of us"): {
        "pickup (Where from)": None,
        "destination (Where to)": "4 Mill Lane, Derby",
        "size (small, large)": "large",
        "passengers (How many people)": 6,
        "bags (How many bags)": None,
    },
    ("rename playlist", "I'd like to rename one of my playlists"): {"playlist (Its name)": None},
    ("leave note", "Tell Omar that the keys are under the mat"): {
        "person (Who it is for)": "Omar",
        "text (The note)": "the keys are under the mat",
        "colour (red, green)": None,
    },
    ("find film", "Can you help me look for a film?"): {"title (Words to search for)": None},
    ("list parcels", "the 3 latest things on their way from ikea"): {
        "count (How many to list)": 3,
        "sender (The company)": "ikea",
        "speed (standard, express)": None,
    },
}


def fill_prompt(
    tool_name: str, message: str, answered: Sequence[tuple[Parameter, Any]], wanted: Parameter
) -> Prompt:
    """A prompt of worked examples that ends where the value of `wanted` is to be written."""
    cases = [case(task, text, answers) for (task, text), answers in EXAMPLES.items()]
    answers = {topic_of(parameter): value for parameter, value in answered}
    cases.append(case(label(tool_name), message, answers) + question(topic_of(wanted)))
    return Prompt(Slot.FILL, "You answer questions about messages.", [TASK], "\n".join(cases))


def spelled(value: Any) -> str:
    return f" {json.dumps(value, ensure_ascii=False)}\n"


def case(task: str, message: str, answers: dict[str, Any]) -> str:
    return f"Task: {task}\nMessage: {message}\n" + "".join(
        question(topic) + (f"{NOT_SAID} said\n" if value is None else spelled(value))
        for topic, value in answers.items()
    )


def question(topic: str) -> str:
    return f"Q: What {topic} does the message give?\nA:"


def topic_of(parameter: Parameter) -> str:
    choices = clip(", ".join(map(str, parameter.choices)), 300)
    about = ": ".join(filter(None, [summary(parameter.description, 100).rstrip("."), choices]))
    return label(parameter.name) + (f" ({about})" if about else "")
