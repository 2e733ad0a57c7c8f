"""Finding a tool's name in what the model reads, and putting another name in its place."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from tools_admin.lib.json_merge import differences
from tools_admin.models import Agent, Tool

PROSE = {"description", "instructions"}
# What is under these keys is sent or compared, whatever its own keys are called.
DATA = {"bound", "fixed", "request", "target", "labels", "rules", "default", "const", "enum"}
DATA |= {"lookup"}


@dataclass(frozen=True)
class Mention:
    """A tool or an agent whose wording has the name, and its newest definition once mended."""

    target: Tool | Agent
    mended: dict[str, Any]
    changes: list[tuple[str, Any, Any]]

    @property
    def key(self) -> str:
        return f"{self.target._meta.model_name}-{self.target.pk}"


def former_names(tool: Tool) -> set[str]:
    """Those that it was live under, and that no tool has now."""
    names = {version.content["name"] for version in tool.versions.exclude(published_at=None)}
    return names - set(Tool.objects.filter(name__in=names).values_list("name", flat=True))


def find(names: Collection[str], new: str, *, live: bool = False) -> list[Mention]:
    """Look in each one's draft, if it has one, unless asked for what is `live`."""
    if not names:
        return []
    pattern = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w-])")
    likely = Q()
    for name in names:
        likely |= Q(published__text__contains=name) | Q(draft__text__contains=name)
    found = []
    for model in (Tool, Agent):
        rows: Any = model.objects.filter(likely).select_related("published", "draft")
        for target in rows.order_by("name"):
            content = (target.live if live else target.working).content
            mended = reworded(content, pattern, new)
            if changes := list(differences(content, mended)):
                found.append(Mention(target, mended, changes))
    return found


def reworded(
    value: Any, pattern: re.Pattern[str], new: str, key: str = "", *, is_argument: bool = False
) -> Any:
    """Only prose changes: not a path, an allowed value or an argument that has the same name."""
    if key in DATA and not is_argument:
        return value
    if isinstance(value, str) and key in PROSE:
        return pattern.sub(lambda _: new, value)
    if isinstance(value, list):
        return [reworded(item, pattern, new) for item in value]
    if isinstance(value, dict):
        named = key == "properties" and not is_argument
        return {
            name: reworded(item, pattern, new, name, is_argument=named)
            for name, item in value.items()
        }
    return value
