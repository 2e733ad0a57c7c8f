"""One fault that lint found, with how to fix it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    subject: str  # The name of a tool or of an agent.
    field: str  # "name", "description", "parameters", "parameters.<argument>" or "tools".
    code: str
    is_error: bool
    problem: str
    fix: str
