"""Which of a source's operations to import: `--include` and `--exclude`."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tools_admin.catalog.sync_sources import Entry


@dataclass(frozen=True)
class Filter:
    """With no `include`, everything is. `exclude` wins."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def lets_in(self, entry: Entry) -> bool:
        is_included = not self.include or any(matches(one, entry) for one in self.include)
        return is_included and not any(matches(one, entry) for one in self.exclude)

    def unmatched(self, entries: list[Entry]) -> list[str]:
        patterns = [*self.include, *self.exclude]
        return [one for one in patterns if not any(matches(one, entry) for entry in entries)]


def matches(pattern: str, entry: Entry) -> bool:
    """A shell pattern, in either case, for any of these, or for one as in `tag:issue`."""
    fields = {
        "name": [one.name for one in [entry.tool, entry.proposed] if one],
        "path": [entry.key.partition(" ")[2]] if entry.method else [],
        "method": [entry.method] if entry.method else [],
        "tag": list(entry.tags),
    }
    field, colon, rest = pattern.partition(":")
    if colon and field in fields:
        pattern, texts = rest, fields[field]
    else:
        texts = [entry.key, *(text for some in fields.values() for text in some)]
    return any(fnmatchcase(text.casefold(), pattern.casefold()) for text in texts)
