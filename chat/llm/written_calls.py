"""Finding a tool call in a reply's text, where it means that the server failed to parse one."""

import re
from collections.abc import Sequence
from functools import lru_cache

from chat.llm import errors
from chat.llm.protocol import ModelError

# How model families open a call.
MARKS = (
    "<tool_call>",
    "<tool_calls>",
    "<|tool_call",
    "<｜tool▁call",
    "<｜DSML｜",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<TOOLCALL>",
    "<tool_use>",
    "<tool_code>",
    "<function=",
    "<function_call>",
    "<function_calls>",
    "<start_function_call>",
    "<invoke name=",
    "<minimax:tool_call>",
    "<seed:tool_call>",
    "<|python_tag|>",
    "<|action_start|>",
    "<|channel|>commentary",
)
MARK = re.compile("|".join(map(re.escape, MARKS)))
# A fenced block, which may be still open, or in a quote or a list. Or a span within one line.
CODE = re.compile(
    r"^[ \t>]*+(?:[-*+] |\d++[.)] )?(`{3,}+|~{3,}+)[^`\n]*+\n(?s:.*?)(?:^[ \t>]*+\1|\Z)"
    r"|(`{1,3}+)[^`\n].{0,2000}?\2",
    re.MULTILINE,
)
# Gemma's calls are blocks with such a label.
CALL_BLOCK = re.compile(r"[ \t]*```tool_(?:code|calls?)\b")
# {"name": "get_order", "arguments": ...}, with its keys in any order, alone or in a list.
NAMING_FIELD = r"""
    \b(?:name|tool|tool_name|function|action|recipient_name)["']?\s*+:\s*+
    ["'](?:functions\.)?NAME["']
"""
OBJECT = re.compile(r"""(?:\[\s*+)?\{\s*+["'\w]""")
FARTHEST_NAME = 500
SHAPES = r"""
    # {"get_order": {...}}
    (?:\[\s*+)?\{\s*+["']NAME["']\s*+:\s*+\{
    # get_order(order_id="A-1"), get_order {...} or [get_order()], at the start of a line.
    | ^[ \t]*+(?:\[|print\(|call:|functions\.|default_api\.)*NAME
        (?:\((?:[\w-]*+\)[\])]*+[ \t]*+$|\s*+(?:\w++\s*+[=:]|["'{\d]))|(?:\[ARGS\]|:)?\s*+\{)
    # Anywhere in a line, if it ends the reply.
    | (?<![\w.])\[?NAME\((?:\w++=|\{)[^\n]{0,2000}\)\]?\s*+\Z
    | ^Action:[ \t]*+NAME[ \t]*+(?:$|[\[({])
    | <NAME(?:>\s*+[<{]|>[^<]*+</NAME>|\s++\w++=|\s*+/>)
    | \bto=functions\.NAME\b
"""
WHOLE_NAME = r"(?<![\w-])NAME(?![\w-])"
FIRST_VALUE = re.compile(r"""["']\s*+:|\(\s*+(?:["']|\w++\s*+=)|<parameter|<arg_""")
OPENING = re.compile(r"\s*+\[?\s*+([\w-]*+)(.?)", re.DOTALL)


@lru_cache(maxsize=64)
def pattern_for(shapes: str, tools: tuple[str, ...]) -> re.Pattern[str]:
    names = "(?:{})".format("|".join(map(re.escape, tools)))
    return re.compile(shapes.replace("NAME", names), re.VERBOSE | re.MULTILINE)


def without_code(text: str) -> str:
    """With spaces in its place, so that positions stay."""
    return CODE.sub(lambda found: " " * len(found[0]), text) if has_code(text) else text


def has_code(text: str) -> bool:
    return "`" in text or "~~~" in text


def is_in_code(before: str) -> bool:
    """Whether what comes after this text is quoted, if a span that is open here gets closed."""
    return without_code(f"{before}x`").endswith(" ")


def start_in(text: str, tools: Sequence[str]) -> int | None:
    """Where a call begins. One that is quoted as code is an answer."""
    prose = without_code(text)
    found = [MARK.search(prose)]
    if named := tuple(name for name in tools if name in text):
        found += [pattern_for(SHAPES, named).search(prose), object_naming(named, prose)]
        found += [one for one in CODE.finditer(text) if CALL_BLOCK.match(one[0])]
    return min((one.start() for one in found if one), default=None)


def object_naming(tools: tuple[str, ...], prose: str) -> re.Match[str] | None:
    """The name is found first: reading on from every brace takes seconds on a text full of them."""
    names = (one.start() for one in pattern_for(NAMING_FIELD, tools).finditer(prose))
    openings = (OBJECT.search(prose, max(at - FARTHEST_NAME, 0), at + 1) for at in names)
    return next(filter(None, openings), None)


def refusal_of(text: str) -> ModelError:
    error = errors.CALL_AS_TEXT.error()
    error.written = text
    return error


def tool_meant(text: str, tools: Sequence[str]) -> str:
    """The one of these that the call names, if any. A word in its arguments names nothing."""
    start = start_in(text, tools) if tools else None
    if start is None:
        return ""
    call, name = text[start:], pattern_for(WHOLE_NAME, tuple(tools))
    field = pattern_for(NAMING_FIELD, tuple(tools)).search(call)
    in_field = field[0].partition(":")[2] if field else ""
    found = name.search(FIRST_VALUE.split(call, 1)[0]) or name.search(in_field)
    return found[0] if found else ""


def is_only_a_quoted_call(text: str, tools: Sequence[str]) -> bool:
    if not (block := CODE.fullmatch(text.strip())) or without_code(text).strip():
        return False
    inside = block[0].partition("\n")[2] if block[1] else block[0]
    return start_in(inside.strip("`~ \n"), tools) is not None


def may_open_a_call(text: str, tools: Sequence[str]) -> bool:
    """Whether a reply that begins so may turn out to be nothing but a call."""
    word, following = OPENING.match(text).groups()  # type: ignore[union-attr]
    if not following:
        return any(name.startswith(word) for name in tools)
    return (word in tools and following in "({[") or (
        bool(tools) and (word, following) == ("", "{")
    )
