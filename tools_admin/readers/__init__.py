"""Telling what a file is, and reading it, under caps on size, time and memory."""

from tools_admin.readers.formats import ATTACHMENTS, DOCUMENTS, IMAGES, extensions
from tools_admin.readers.limits import MAX_BYTES
from tools_admin.readers.reading import read
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read, Section

__all__ = [
    "ATTACHMENTS",
    "DOCUMENTS",
    "IMAGES",
    "MAX_BYTES",
    "Read",
    "Section",
    "Unreadable",
    "extensions",
    "read",
]
