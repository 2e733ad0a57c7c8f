"""A scripted model that does what the labels say, to show that each of them can be reached."""

from datetime import UTC, datetime, timedelta
from typing import Any

from tests.benchmarks.compare.cases import Case
from tests.support.scripted import Step, calls, say, unstamped


def value_for(label: Any) -> Any:
    if label == "$tomorrow":
        return str(datetime.now(UTC).date() + timedelta(days=1))
    if isinstance(label, list):
        return list(map(value_for, label))
    if not isinstance(label, dict):
        return label
    if "$any_of" in label:
        return value_for(label["$any_of"][0])
    if words := label.keys() & {"$like", "$contains"}:
        return label[words.pop()]
    needed = {key: one for key, one in label.items() if "$optional" not in keys_of(one)}
    return {key: value_for(one) for key, one in needed.items()}


def keys_of(label: Any) -> list[str]:
    return list(label) if isinstance(label, dict) else []


def step_for(cases: list[Case], body: dict[str, Any]) -> Step:
    """One read at a time, then the changes together, then the answer."""
    messages = body["messages"]
    said = unstamped(next(one["content"] for one in messages if one["role"] == "user"))
    if not (case := next((one for one in cases if one.say.strip() == said.strip()), None)):
        return say("Hello.")
    changes = [(name, value_for(arguments)) for name, arguments in case.changes]
    steps = [calls(read) for read in case.reads] + ([calls(*changes)] if changes else [])
    words = "Что-нибудь ещё?" if case.language == "ru" else "Is there anything else?"
    steps.append(say(" ".join([*(ways[0] for ways in case.answer_has), words])))
    return steps[min(sum(one["role"] == "assistant" for one in messages), len(steps) - 1)]
