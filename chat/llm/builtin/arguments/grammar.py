"""A grammar (llama.cpp's GBNF) under which the model can only quote the user."""

import re

PIECE = re.compile(r"\w+|[^\w\s]")
JOINED = re.compile(r"\+?\w+(?:['’.@-]\w+)*")  # Quoted whole or not at all.


def quotable(text: str) -> str:
    """The text without the characters that would end a JSON string. The length is kept."""
    return re.sub(r'["\\\x00-\x1f]', "'", text)


def quotation_grammar(text: str) -> str:
    """Allows one unbroken run of the words of `text`, between double quotes, after a space."""
    text = quotable(text)
    pieces = list(PIECE.finditer(text))
    inside = {at for word in JOINED.finditer(text) for at in range(word.start() + 1, word.end())}
    starts = [f"p{index}" for index, piece in enumerate(pieces) if piece.start() not in inside]
    rules = [f'root ::= " \\"" ({" | ".join(starts)}) "\\""']
    for index, piece in enumerate(pieces):
        rule = f'p{index} ::= "{piece[0]}"'
        if index + 1 < len(pieces):
            gap = text[piece.end() : pieces[index + 1].start()]
            rule += f' ("{gap}" p{index + 1})' + ("" if piece.end() in inside else "?")
        rules.append(rule)
    return "\n".join(rules)
