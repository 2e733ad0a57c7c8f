"""From JSON Schema's patterns (ECMA-262) to those of the two engines that match them.

Python's own spellings, such as `(?P<name>…)`, `(?i)`, `[^]a]` and `\\Z`, are taken too.
"""

import re
import sys
from dataclasses import dataclass, field

# `regex` writes out each repeat that must be there, at some 300 bytes for each part.
MAX_COPIES = 10_000
# It also prepares a run of letters in cubic time and with no timeout, so long runs are broken up.
LONGEST_RUN = 64
RUN_BREAK = r"(?:\b|\B)"

CLASSES = {
    "d": "0-9",
    "D": r"\x00-/:-\U0010ffff",
    "w": "0-9A-Z_a-z",
    "W": r"\x00-/:-@\[-\^`\{-\U0010ffff",
    "s": r"\t-\r\p{Zs}\u2028\u2029\ufeff",
    "S": r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e"
    r"\u2030-\u205e\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff",
}
# Without the four letters whose other case is an ASCII one, such as the Kelvin sign.
NOT_WORD_IN_ANY_CASE = CLASSES["W"].replace(r"\{-", r"\{-\u012f\u0132-\u017e\u0180-\u2129\u212b-")
ANYTHING = r"\x00-\U0010ffff"
CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}

ESCAPE = r"""\\(?:
    u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w | [ux]\{[0-9a-fA-F]{1,6}\} | x[0-9a-fA-F]{2}
    | u[0-9a-fA-F]{4} | U[0-9a-fA-F]{8} | c[A-Za-z] | 0[0-7]{0,2} | [1-3][0-7]{2} | [1-9][0-9]?
    | [pPN]\{[\w =^&-]{1,100}\} | [pP][A-Z] | k<\w{1,100}> | .
)"""
MEMBER = re.compile(rf"{ESCAPE} | \[:[a-z]{{4,6}}:\] | .", re.VERBOSE | re.DOTALL)
TOKEN = re.compile(
    rf"""
    (?P<comment> \(\?\#[^)]*\)? )
    | (?P<flags> \(\? (?P<on>[aimsux]*) (?:-(?P<off>[imsx]+))? [:)] )
    | (?P<reference> \(\?P=\w+\) )
    | (?P<open> \( (?: \? (?: <?[=!] | > | P?<\w+> | \(\w+\) ) | (?![?*]) ) )
    | (?P<repeat> (?: [*+?] | \{{ (?=[0-9,]) (?P<least>[0-9]*) (?:,(?P<most>[0-9]*))? \}} ) [?+]? )
    | (?P<set> \[ \^?+ (?: \] (?= (?:\\.|[^\[\]\\])*+ \] ) )?+
        (?: \[:[a-z]{{4,6}}:\] | \\. | [^\]\\] )*+ \] )
    | {ESCAPE} | .
    """,
    re.VERBOSE | re.DOTALL,
)


class BadPattern(Exception):
    """A pattern cannot be used. The message says why, as half a sentence."""


@dataclass(frozen=True)
class Translation:
    """A pattern for each engine. `linear` is "" if it has none; `size` counts every repeat."""

    backtracking: str
    linear: str
    size: int


@dataclass
class Group:
    """An open group: its flags, and for each part the least and the most copies that it makes."""

    flags: set[str]
    parts: list[tuple[int, int]] = field(default_factory=list)

    @property
    def totals(self) -> tuple[int, int]:
        return 1 + sum(must for must, _ in self.parts), 1 + sum(may for _, may in self.parts)


def translated(pattern: str) -> Translation:
    groups, pieces, is_regular, run, at = [Group(set())], [], True, 0, 0
    while found := TOKEN.match(pattern, at):
        text, kind, group, at = found[0], found.lastgroup, groups[-1], found.end()
        if kind == "comment" or ("x" in group.flags and text.isspace()):
            continue
        if "x" in group.flags and text == "#":
            at = pattern.find("\n", at) + 1 or len(pattern)
            continue
        if kind == "flags":
            flags = (group.flags | set(found["on"])) - set(found["off"] or "")
            if text.endswith(":"):
                groups.append(Group(flags))
            else:
                group.flags = flags
            text = f"(?{'i' if 'i' in flags else '-i'}{text[-1]}"  # The others are applied here.
        elif kind == "open":
            groups.append(Group(group.flags))
        elif text == ")" and groups[1:]:
            groups.pop()
            groups[-1].parts.append(group.totals)
        elif kind == "repeat":
            text = repeated(found, group)
            is_regular &= not text[1:].endswith("+")  # The linear engine misreads `a*+`.
        else:
            group.parts.append((1, 1))
            if (run := run + 1) % LONGEST_RUN == 0:
                pieces.append(RUN_BREAK)
            text = (character_set if kind == "set" else atom)(text, group.flags)
        pieces.append(text)
    if groups[1:]:
        raise BadPattern("a ( is not closed")
    copies, size = groups[0].totals
    if copies > MAX_COPIES + 4 * len(pattern):
        raise BadPattern("it is too large or too deep")
    linear = (piece.replace("(?a:", "(?-u:") for piece in pieces if piece != RUN_BREAK)
    return Translation("".join(pieces), "".join(linear) if is_regular else "", size)


def repeated(found: re.Match[str], group: Group) -> str:
    """Count the copies that the repeat makes of the part before it."""
    if not group.parts:
        raise BadPattern("nothing to repeat")
    least = int(found["least"] or found[0].startswith("+"))
    is_exact = found["least"] and found["most"] is None
    must, may = group.parts.pop()
    most = max(int(found["most"] or 0), least + 1)
    group.parts.append((min(must * (least + (not is_exact)), sys.maxsize), may * most))
    return found[0].replace("{,", "{0,")


def atom(text: str, flags: set[str]) -> str:
    if text == ".":
        return f"[{ANYTHING}]" if "s" in flags else r"[^\n\r\u2028\u2029]"
    if text in {"$", r"\Z", r"\z"}:
        return r"\z"
    if text in {"^", r"\A"}:
        return "(?m:^)" if text == "^" and "m" in flags else r"\A"
    if text in {r"\b", r"\B"}:
        return f"(?a:{text})"
    if text in {"|", ")"}:
        return text
    if text in {"(", "[", "\\"}:
        raise BadPattern(f"a {text} starts something that is not complete or not known")
    if reference := re.fullmatch(r"\\([1-9][0-9]?)|\\k<(\w+)>|\(\?P=(\w+)\)", text):
        name = reference[reference.lastindex or 0]
        return rf"(?({name})\g<{name}>)"  # A group that took no part matches the empty text.
    if members := CLASSES.get(text[1:].lower()):
        return f"(?-i:[{'^' * text.isupper()}{members}])"
    return f"[{members}]" if (members := class_of(text)) else character(text)


def character_set(text: str, flags: set[str]) -> str:
    if text in {"[]", "[^]"}:
        return f"[{ANYTHING}]" if "^" in text else f"[^{ANYTHING}]"
    opening = "[^" if text.startswith("[^") else "["
    left, written = MEMBER.findall(text[len(opening) : -1])[::-1], []
    while left:
        first = left.pop()
        if first == r"\W" and "i" in flags:
            written.append(NOT_WORD_IN_ANY_CASE)
            continue
        written.append(class_of(first) or character(first))
        if left[1:] and left[-1] == "-" and not (class_of(first) or class_of(left[-2])):
            written += [left.pop(), character(left.pop())]
    return f"{opening}{''.join(written)}]"


def class_of(text: str) -> str:
    """What to write inside brackets for the likes of `\\d`. Empty for a single character."""
    if text.startswith((r"\p", r"\P", "[:")) and text[2:]:
        return text
    return CLASSES.get(text[1:], "")


def character(text: str) -> str:
    """One character, however it was written, in a spelling that is special to neither engine."""
    kind, rest = text[1:2], text[2:].strip("{}")
    if kind in CONTROLS:
        text = CONTROLS[kind]
    elif kind == "N" and rest:
        return text
    elif kind == "c" and rest:
        text = chr(ord(rest) % 32)
    elif kind in {"x", "u", "U"} and rest:
        halves = "".join(chr(int(half, 16)) for half in rest.split(r"\u"))
        text = halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    elif kind and kind in "01234567":
        text = chr(int(text[1:], 8))
    elif kind.isascii() and kind.isalnum():
        raise BadPattern(f"bad escape {text}")
    else:
        text = text[-1]
    return text if text.isalnum() else rf"\U{ord(text):08x}"
