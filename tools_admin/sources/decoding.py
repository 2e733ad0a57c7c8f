"""From the bytes of an answer to data or text, in the encoding that the answer itself names."""

import re
from contextlib import suppress
from typing import Any, NoReturn
from xml.parsers import expat

import httpx2

from tools_admin.definitions.http_target import bare_type
from tools_admin.definitions.result_fields import Note
from tools_admin.lib import json_input, text_data

TYPE_LENGTH = 255
XML = re.compile(r".*[/+]xml")
TEXT = re.compile(
    r"text/.*|.*json.*|.*[/+](xml|(x-)?yaml)|application/x-www-form-urlencoded|multipart/form-data"
)


def type_of(response: httpx2.Response) -> str:
    return bare_type(response.headers.get("content-type", "")[:TYPE_LENGTH]) or "text/plain"


def is_text(response: httpx2.Response) -> bool:
    return bool(TEXT.fullmatch(type_of(response)))


def read(response: httpx2.Response, body: bytes, *, cut: bool) -> Any:
    """JSON and XML say how they are encoded, so their parsers get the bytes."""
    kind = type_of(response)
    if not is_text(response):
        return Note(f"({len(body):,} bytes of {kind}, which cannot be shown as text)")
    charset = response.charset_encoding and response.encoding
    if not cut and ("json" in kind or not charset):
        with suppress(ValueError):
            data = json_input.parse(body)
            if "json" in kind or isinstance(data, dict | list):
                return data
    if XML.fullmatch(kind) or not (charset or cut):
        with suppress(expat.ExpatError, ValueError, LookupError):
            return xml_text(body, cut=cut)
    text = decoded(body, charset or declared_encoding(body) or "utf-8", cut=cut)
    return text if cut or isinstance(text, Note) else text_data.from_json(text)


def decoded(body: bytes, encoding: str, *, cut: bool = False) -> str:
    try:
        return body.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        if cut and error.end == len(error.object):  # The cut fell inside a character.
            return decoded(body[: error.start - error.end], encoding)
    except (UnicodeError, LookupError):
        pass
    return Note(f"({len(body):,} bytes that cannot be shown, because they are not {encoding} text)")


def xml_text(body: bytes, *, cut: bool) -> str:
    """The document as it was written. No entity is expanded, and nothing is fetched."""

    def refuse(*declaration: object) -> NoReturn:
        raise ValueError("A declaration can make a small document huge.")

    pieces: list[str] = []
    parser = expat.ParserCreate()
    parser.DefaultHandler = pieces.append
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse
    parser.Parse(body, not cut)
    return "".join(pieces)


def declared_encoding(body: bytes) -> str | None:
    """For XML that the parser gave up on, as it does on Shift_JIS or a stray ampersand."""
    named: list[str | None] = [None]
    parser = expat.ParserCreate()
    parser.XmlDeclHandler = lambda version, encoding, standalone: named.append(encoding)
    try:
        with suppress(ValueError, LookupError):
            parser.Parse(body[: body.find(b">") + 1])
    except expat.ExpatError:  # Such as for a declaration of UTF-16 that is not itself in UTF-16.
        return None
    return named[-1]
