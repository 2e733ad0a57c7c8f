"""The log stores these words in English. Pages show them in the reader's language."""

from django.utils.translation import pgettext_lazy

from audit import log

STATUSES = {
    "done": pgettext_lazy("status", "done"),
    "failed": pgettext_lazy("status", "failed"),
    "invalid": pgettext_lazy("status", "invalid"),
    "denied": pgettext_lazy("status", "denied"),
    "rejected": pgettext_lazy("status", "rejected"),
    "expired": pgettext_lazy("status", "expired"),
    "cancelled": pgettext_lazy("status", "cancelled"),
    "unknown": pgettext_lazy("status", "unknown"),
    "undelivered": pgettext_lazy("status", "undelivered"),
    "truncated": pgettext_lazy("status", "truncated"),
    "to_staff": pgettext_lazy("status", "to staff"),
    "from_staff": pgettext_lazy("status", "from staff"),
    "no_click": pgettext_lazy("status", "typed instead of a click"),
    "up": pgettext_lazy("status", "thumbs up"),
    "down": pgettext_lazy("status", "thumbs down"),
    "on": pgettext_lazy("status", "on"),
    "off": pgettext_lazy("status", "off"),
}
ACTORS = {
    log.SYSTEM.get_username(): pgettext_lazy("actor", "(system)"),
    log.MODEL.get_username(): pgettext_lazy("actor", "(model)"),
    log.COMMAND_LINE.get_username(): pgettext_lazy("actor", "(command line)"),
    log.VISITOR.get_username(): pgettext_lazy("actor", "(not signed in)"),
}
