"""Putting tool calls together from Chat Completions fragments, whose labels are only hints."""

from dataclasses import dataclass, field

from chat.llm.lenient_json import Json, as_arguments, as_count, as_object, as_text, parse


@dataclass
class Fragment:
    """Part of a call, or all the parts of one so far. Empty means absent."""

    index: int | None
    id: str
    name: str
    arguments: str
    extra_content: Json = field(default_factory=dict)

    @classmethod
    def read(cls, data: Json) -> "Fragment":
        function = as_object(data.get("function"))
        return cls(
            index=as_count(data.get("index")),
            id=as_text(data.get("id")),
            name=as_text(function.get("name")),
            arguments=as_arguments(function.get("arguments")),
            extra_content=as_object(data.get("extra_content")),
        )

    def is_whole(self) -> bool:
        return self.arguments.rstrip().endswith("}") and parse(self.arguments) is not None

    def absorb(self, more: "Fragment") -> None:
        self.id = self.id or more.id
        is_repeated = more.name.startswith(self.name)
        self.name = more.name if is_repeated else self.name + more.name
        self.arguments += more.arguments
        self.extra_content |= more.extra_content


def assemble(fragments: list[Fragment]) -> list[Fragment]:
    calls: list[Fragment] = []
    for fragment in fragments:
        nearest = nearest_to(calls, fragment)
        if nearest is None or opens_call(fragment, nearest):
            calls.append(fragment)
        else:
            nearest.absorb(fragment)
    return [call for position, call in enumerate(calls) if not is_filler(call, calls[:position])]


def nearest_to(calls: list[Fragment], fragment: Fragment) -> Fragment | None:
    """The call that a fragment would continue: by id, else by index, else the latest."""

    def likeness(call: Fragment) -> tuple[bool, bool]:
        return bool(fragment.id) and call.id == fragment.id, call.index == fragment.index

    return max(reversed(calls), key=likeness, default=None)


def opens_call(fragment: Fragment, nearest: Fragment) -> bool:
    has_new_id = fragment.id not in ("", nearest.id)
    has_new_index = fragment.index not in (None, nearest.index)
    if not fragment.name:
        return has_new_index and (nearest.is_whole() or (has_new_id and not fragment.arguments))
    if has_new_index or nearest.is_whole():
        return True
    # A name may come in parts, but only before the arguments.
    has_new_name = bool(nearest.arguments) and fragment.name != nearest.name
    return bool(nearest.name) and (has_new_id or has_new_name)


def is_filler(call: Fragment, earlier: list[Fragment]) -> bool:
    """Whether this is no call, only blank labels or those of an earlier call once more."""
    if call.arguments.strip():
        return False
    return not (call.id or call.name) or any(
        call.id in ("", other.id) and (call.index, call.name) == (other.index, other.name)
        for other in earlier
    )
