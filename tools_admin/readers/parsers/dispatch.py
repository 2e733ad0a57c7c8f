"""Handing a file to the parser of its format, and naming the cause when that fails."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module

from tools_admin.readers import formats, limits
from tools_admin.readers.parsers import detection, plain
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read

# Each has `parse`, which takes bytes, or a string for the kinds of text. Imported when needed.
MODULES = dict.fromkeys(formats.IMAGES, "pictures") | {
    formats.PDF: "pdf",
    formats.DOCX: "word",
    formats.XLSX: "workbook",
    formats.CSV: "delimited",
    formats.TEXT: "plain",
    formats.MARKDOWN: "markdown",
    formats.HTML: "webpage",
}


def parse(content: bytes, claimed: str | None, allowed: Collection[str]) -> Read:
    """What the file holds, without its name, and without its bytes if they are kept as they are."""
    source: bytes | str = content
    with explained(claimed):
        kind = detection.binary_format(content, claimed)
        if kind is None and (text := plain.decode(content)) is not None:
            source, kind = text, detection.text_format(text, claimed, allowed)
    if kind is None and claimed == formats.HTML and claimed in allowed:
        kind = claimed  # A page can name its encoding, which its parser then uses.
    if kind is None:
        raise detection.why_unknown(content, claimed, allowed)
    if kind not in allowed:
        title = formats.TITLES.get(kind, kind)
        raise Unreadable("not_allowed", format=title, formats=formats.titles(allowed))
    with explained(kind):
        found: Read = import_module(f"{__package__}.{MODULES[kind]}").parse(source)
    if not (found.is_image or found.is_scan or found.sections):
        raise Unreadable("no_text")
    return found


@contextmanager
def explained(kind: str | None) -> Iterator[None]:
    """Libraries raise all sorts of errors on damaged files."""
    try:
        yield
    except Unreadable:
        raise
    except MemoryError:
        raise Unreadable("memory", limit=limits.MAX_MEMORY // limits.MB) from None
    except RecursionError:
        raise Unreadable("nesting") from None
    except ImportError as error:
        raise Unreadable("crashed") from error
    except Exception as error:
        raise Unreadable("broken", format=formats.TITLES.get(kind or "", "ZIP")) from error
