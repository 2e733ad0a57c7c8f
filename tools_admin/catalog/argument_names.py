"""Keeping an administrator's settings on the arguments that they were made for.

Rules, bindings, constants, scenarios and waiting calls all know an argument by its name. A new
reading of a document can give it another, or give its name to a different argument.
"""

from typing import Any

from django.utils.translation import gettext

from tools_admin.definitions import names
from tools_admin.definitions.http_target import PLACEHOLDER
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError

Content = dict[str, Any]


def as_known(proposed: Definition, earlier: list[Content]) -> Definition:
    """Name each argument as the first of these definitions does that sends it the same way."""
    if not (request := proposed.request):
        return proposed
    known: dict[tuple[str, str], str] = {}
    for content in earlier:
        for name, where in destinations(Definition.model_validate(content)).items():
            if name not in known.values():
                known.setdefault(where, name)
    wanted = destinations(proposed)
    new = {name: known[where] for name, where in wanted.items() if where in known}
    for name in wanted:
        if name not in new:
            is_taken = name in new.values()
            new[name] = names.unique(name, {*new.values(), *wanted}) if is_taken else name
    if all(name == kept for name, kept in new.items()):
        return proposed
    content = proposed.model_dump()
    plan = content["request"]
    plan["path"] = PLACEHOLDER.sub(lambda found: f"{{{new[found[1]]}}}", request.path)
    plan |= {key: [new[name] for name in plan[key]] for key in ["query", "body", "headers"]}
    plan["whole_body"] = new.get(request.whole_body, "")
    plan["styles"] = {new[name]: style for name, style in plan["styles"].items()}
    plan["names"] = {
        new[name]: wire for name, (_, wire) in wanted.items() if wire not in {"", new[name]}
    }
    content["parameters"] = names.renamed(content["parameters"], new)
    content["sensitive"] = [new[name] for name in proposed.sensitive]
    return Definition.model_validate(content)


def destinations(definition: Definition) -> dict[str, tuple[str, str]]:
    """For each argument of an HTTP tool, where it goes and under which name."""
    if not (request := definition.request):
        return {}
    return {
        name: (
            request.places(name)[0],
            "" if name == request.whole_body else request.wire_name(name),
        )
        for name in definition.argument_names
    }


def check_none_renamed(base: Content, theirs: Content, ours: Content) -> None:
    """Refuse to guess whether a new argument is a protected one under another name."""
    before, after = (one["parameters"]["properties"].keys() for one in (base, theirs))
    masked = set(ours["sensitive"]) - set(base["sensitive"])
    protected = {*ours["bound"], *ours.get("fixed", {}), *ours.get("lookup", {}), *masked}
    if (gone := protected & (before - after)) and (added := after - before):
        raise CatalogError(
            gettext(
                "%(gone)s is bound, fixed, looked up or sensitive, "
                "and the source now has %(added)s instead. "
                "Take that setting off in a draft, import again, and set it where it belongs"
            )
            % {"gone": min(gone), "added": ", ".join(sorted(added))}
        )
