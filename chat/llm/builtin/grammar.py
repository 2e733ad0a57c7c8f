"""A grammar (llama.cpp's GBNF) under which the model can only quote the user."""

import re

_PIECE = re.compile(r"\w+|[^\w\s]")


def quotable(text: str) -> str:
    """The text without the characters that would end a JSON string. The length is kept."""
    return re.sub(r'["\\\x00-\x1f]', "'", text)


def quotation_grammar(text: str) -> str:
    """Allows one unbroken run of the words of `text`, between double quotes, after a space."""
    text = quotable(text)
    pieces = list(_PIECE.finditer(text))
    starts = [
        f"p{index}"
        for index, piece in enumerate(pieces)
        if not re.search(r"\w['’.@-]?$", text[max(0, piece.start() - 2) : piece.start()])
    ]
    rules = [f'root ::= " \\"" ({" | ".join(starts)}) "\\""']
    for index, piece in enumerate(pieces):
        rule = f'p{index} ::= "{piece[0]}"'
        if index + 1 < len(pieces):
            gap = text[piece.end() : pieces[index + 1].start()]
            is_inside_word = re.match(r"['’.@-]\w", text[piece.end() : piece.end() + 2])
            rule += f' ("{gap}" p{index + 1})' + ("" if is_inside_word else "?")
        rules.append(rule)
    return "\n".join(rules)
