"""Plain text, and turning bytes into text."""

import re

import webencodings

from tools_admin.readers import formats
from tools_admin.readers.parsers.outline import Outline
from tools_admin.readers.results import Read

BINARY = re.compile("[\x00-\x06\x0e-\x19]")


def decode(content: bytes) -> str | None:
    """None unless it is text in UTF-8, or in UTF-16 with a byte-order mark.

    A file in a code page does not say which, and a guess would sometimes change names silently.
    """
    try:
        text, _ = webencodings.decode(content, "utf-8", "strict")
    except UnicodeDecodeError:
        return None
    text, codes = BINARY.subn("", text)
    return text if codes <= max(1, len(text) // 100) else None  # An export may have stray ones.


def parse(text: str) -> Read:
    outline = Outline()
    outline.paragraph(text)
    return outline.result(formats.TEXT)
