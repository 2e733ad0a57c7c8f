from pydantic import ValidationError


class CatalogError(Exception):
    """A definition that cannot be saved. The message says where and why."""


class Outdated(CatalogError):
    """Someone else changed it after the actor had looked."""


class SecretNeeded(CatalogError):
    """A source lacks a secret, or may not take its old one to a new address."""


class TryAgain(Exception):
    """Raised by a tool that changed nothing: the model may try again differently."""


class Unavailable(Exception):
    """Raised by a tool that changed nothing: its service is down, so retrying is no use."""


class InDoubt(Exception):
    """The request may or may not have taken effect. `detail` is for the audit log alone."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


def first_problem(error: ValidationError) -> str:
    """Pydantic's complaint in one line, without the value, which may be a secret."""
    problems = error.errors()
    # A mistyped key also leaves the right one missing; the typo is the cause.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    reasons = {
        "extra_forbidden": "this key is not known",
        "missing": "this key is required",
        "model_type": "expected keys with values here",
    }
    reason = reasons.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {reason}" if place else reason


def reason_for(error: Exception) -> str:
    return first_problem(error) if isinstance(error, ValidationError) else str(error)
