"""Between a server's request for input and a question for the user."""

from typing import Any

from audit.lib.text import to_json
from tools_admin.sources.answers import passed_on
from tools_admin.sources.questions import Answer, Question

QUESTION_LENGTH = 50_000


def question_in(params: Any, secrets: list[str]) -> Question | None:
    """None for a request that cannot be put to anyone."""
    if len(to_json(params)) > QUESTION_LENGTH:
        return None
    match passed_on(params, [], secrets)[0]:
        case {"mode": "url", "message": str(message), "url": str(url)}:
            is_page = url.lower().startswith(("https://", "http://"))
            return Question(message, url=url) if is_page else None
        case {"message": str(message), "requestedSchema": dict(schema)}:
            return Question(message, schema)
    return None


def reply_to(question: Question, answer: Answer) -> dict[str, Any]:
    if answer.action == "accept" and not question.url:
        return {"action": "accept", "content": answer.content or {}}
    return {"action": answer.action}
