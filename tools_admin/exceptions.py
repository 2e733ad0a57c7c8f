from django.utils.translation import gettext_lazy as _
from pydantic import ValidationError
from pydantic_core import ErrorDetails

# Pydantic speaks only English, so its usual complaints are repeated here to be translated.
COMPLAINTS = {
    "extra_forbidden": _("this key is not known"),
    "missing": _("this key is required"),
    "model_type": _("expected keys with values here"),
    "dict_type": _("Input should be a valid dictionary"),
    "list_type": _("Input should be a valid list"),
    "string_type": _("Input should be a valid string"),
    "int_type": _("Input should be a valid integer"),
    "int_parsing": _("Input should be a valid integer"),
    "float_type": _("Input should be a valid number"),
    "float_parsing": _("Input should be a valid number"),
    "finite_number": _("Input should be a finite number"),
    "bool_type": _("Input should be a valid boolean"),
    "bool_parsing": _("Input should be a valid boolean"),
    "literal_error": _("Input should be %(expected)s"),
    "greater_than": _("Input should be greater than %(gt)s"),
    "greater_than_equal": _("Input should be greater than or equal to %(ge)s"),
    "less_than": _("Input should be less than %(lt)s"),
    "less_than_equal": _("Input should be less than or equal to %(le)s"),
    "string_too_short": _("Too few characters: the least is %(min_length)s"),
    "string_too_long": _("Too many characters: the most is %(max_length)s"),
    "too_short": _("Too few items: the least is %(min_length)s"),
    "too_long": _("Too many items: the most is %(max_length)s"),
    "string_pattern_mismatch": _("String should match pattern '%(pattern)s'"),
}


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


class NotConnected(Unavailable):
    """The user has no credential of their own for the source, or it no longer works."""


class CannotConnect(Exception):
    """A person's account was not connected. The message is for them, in their language."""


class NotSetUp(CannotConnect):
    """Only an administrator can mend it, and the message is for them."""


class NotStarted(Unavailable):
    """A source's program failed to start. `detail` is what it printed, for administrators alone."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail


class InDoubt(Exception):
    """The request may or may not have taken effect. `detail` is for the audit log alone."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


def complaint(problem: ErrorDetails) -> str:
    if problem["type"] not in COMPLAINTS:
        return problem["msg"].removeprefix("Value error, ")
    limits = {name: str(value).removesuffix(".0") for name, value in problem.get("ctx", {}).items()}
    return COMPLAINTS[problem["type"]] % limits


def first_problem(error: ValidationError) -> str:
    """Pydantic's complaint in one line, without the value, which may be a secret."""
    problems = error.errors()
    # A mistyped key also leaves the right one missing; the typo is the cause.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    reason = complaint(problem)
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {reason}" if place else reason


def reason_for(error: Exception) -> str:
    return first_problem(error) if isinstance(error, ValidationError) else str(error)
