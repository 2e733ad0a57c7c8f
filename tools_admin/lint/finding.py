from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    # The name of a tool or of an agent.
    subject: str
    # "name", "description", "parameters", "parameters.<argument>" or "tools".
    field: str
    code: str
    is_error: bool
    problem: str
    fix: str
