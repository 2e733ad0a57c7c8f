"""Why a file was not read."""

from django.utils.translation import gettext_lazy as _

TOO_BIG = {
    "bytes": _("The file is larger than %(limit)s MB."),
    "pages": _("The file has %(count)s pages, and the limit is %(limit)s. Split it up."),
    "pixels": _("The picture has more than %(limit)s megapixels. Scale it down."),
    "cells": _("The file has more than %(limit)s cells. Split it up."),
    "characters": _("The file has more than %(limit)s characters of text. Split it up."),
    "unpacked": _("The file would take more than %(limit)s MB when unpacked."),
    "parts": _("The file has more than %(limit)s parts packed in it."),
    "nesting": _("The file's content is nested too deeply to be read."),
    "time": _("Reading the file took more than %(limit)s seconds. Try a smaller or simpler one."),
    "memory": _(
        "Reading the file took more than %(limit)s MB of memory. Try a smaller or simpler one."
    ),
}
UNSUPPORTED = {
    "empty": _("The file is empty."),
    "no_text": _("The file has no text in it."),
    "unknown": _("This kind of file cannot be read. Use one of these: %(formats)s."),
    "not_allowed": _("%(format)s files are not accepted here. Use one of these: %(formats)s."),
    "old_office": _(
        "The file is in an old Office format, such as .doc or .xls. Save it as .docx, .xlsx or PDF."
    ),
    "strict_office": _(
        "The file is in the Strict Open XML format. Save it as an ordinary .docx or .xlsx."
    ),
    "encrypted": _("The file is encrypted. Save a copy without a password, and use that."),
    "cut": _("The %(format)s file is cut short: its end is missing. Save or download it again."),
    "broken": _("The %(format)s file is damaged and cannot be read. Save or download it again."),
    "entities": _("The file declares XML entities or a DTD, which are not accepted."),
    "encoding": _(
        "The file is not in UTF-8 and does not say what encoding it has, so letters could be "
        "misread. Save it as UTF-8: in Excel, choose “CSV UTF-8” or .xlsx."
    ),
    "quote": _("A quotation mark in the row that starts on line %(line)s is never closed."),
    "crashed": _("The program that reads files stopped on this one, which may be damaged."),
}
BUSY = {"busy": _("Too many files are being read just now. Try again in a moment.")}
REASONS = TOO_BIG | UNSUPPORTED | BUSY


class Unreadable(Exception):
    """A file that was refused. `str()` of it is the reason, for people, in the active language.

    The reason is whole sentences and does not name the file. `is_too_big` suits a 413, `is_busy`
    (nothing is wrong with the file: try again) a 429, and `is_unsupported`, all the rest, a 415.
    It is made from a key of `REASONS`, since the process that reads knows nobody's language.
    """

    def __init__(self, cause: str, **details: str | int) -> None:
        super().__init__(cause)
        self.cause = cause
        self.details = details
        self.is_too_big = cause in TOO_BIG
        self.is_busy = cause in BUSY
        self.is_unsupported = cause in UNSUPPORTED

    @property
    def reason(self) -> str:
        return REASONS[self.cause] % self.details

    def __str__(self) -> str:
        return self.reason
