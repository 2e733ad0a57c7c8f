"""Plain text, and turning bytes into text."""

import re

from tools_admin.readers import formats
from tools_admin.readers.parsers.outline import Outline
from tools_admin.readers.results import Read

# Among more than these, a short text is guessed wrongly too often.
ENCODINGS = ["utf_16", "utf_32", "cp1252", "cp1251"]
BINARY = re.compile("[\x00-\x06\x0e-\x19]")


def decode(content: bytes) -> str | None:
    """None if it is not text in a known encoding."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        match = from_bytes(content, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
        if match is None:
            return None
        text = str(match)
    text, codes = BINARY.subn("", text)
    return text if codes <= max(1, len(text) // 100) else None  # An export may have stray ones.


def parse(text: str) -> Read:
    outline = Outline()
    outline.paragraph(text)
    return outline.result(formats.TEXT)
