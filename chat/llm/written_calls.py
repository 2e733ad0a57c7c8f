"""Finding a tool call in a reply's text, where it means that the server failed to parse one."""

import re
from collections.abc import Sequence
from functools import lru_cache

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
# A fenced block, which may be still open, or a span within one line.
CODE = re.compile(
    r"^[ \t]*+(`{3,}+|~{3,}+)[^`\n]*+\n(?s:.*?)(?:^[ \t]*+\1|\Z)|(`{1,3}+)[^`\n].{0,2000}?\2",
    re.MULTILINE,
)
# Gemma's calls are blocks with such a label.
CALL_BLOCK = re.compile(r"[ \t]*```tool_(?:code|calls?)\b")
SHAPES = r"""
    # {"name": "get_order", "arguments": ...}, with its keys in any order, alone or in a list.
    (?:\[\s*+)?\{(?:\s*+["'][^\n]{0,500}?|\s*+["'](?s:.){0,500}?)??
        ["'](?:name|tool|tool_name|function|action|recipient_name)["']\s*+:\s*+
        ["'](?:functions\.)?NAME["']
    # {"get_order": {...}}
    | (?:\[\s*+)?\{\s*+["']NAME["']\s*+:\s*+\{
    # get_order(order_id="A-1"), get_order {...} or [get_order()], at the start of a line.
    | ^[ \t]*+(?:\[|print\(|call:|functions\.|default_api\.)*NAME
        (?:\((?:\)[\])]*+[ \t]*+$|\s*+(?:\w++\s*+[=:]|["'{\d]))|(?:\[ARGS\]|:)?\s*+\{)
    # Anywhere in a line, if it ends the reply.
    | (?<![\w.])\[?NAME\(\w++=[^\n]{0,2000}\)\]?\s*+\Z
    | ^Action:[ \t]*+NAME\b
    | <NAME(?:>|\s++\w++=|\s*+/>)
    | \bto=functions\.NAME\b
"""
OPENING = re.compile(r"\s*+\[?\s*+([\w-]*+)(.?)", re.DOTALL)


@lru_cache(maxsize=64)
def pattern_for(tools: tuple[str, ...]) -> re.Pattern[str]:
    names = "(?:{})".format("|".join(map(re.escape, tools)))
    return re.compile(SHAPES.replace("NAME", names), re.VERBOSE | re.MULTILINE)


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
        found.append(pattern_for(named).search(prose))
        found += [one for one in CODE.finditer(text) if CALL_BLOCK.match(one[0])]
    return min((one.start() for one in found if one), default=None)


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
