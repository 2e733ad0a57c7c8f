"""Holding a change back if it is too late to send it.

Getting ready can take long: loading code, a token, a name's lookup, a connection, or a frozen
process. Meanwhile the call may have become `unknown`, been found not to have happened, and been
made again. So each kind of source checks just before its first byte leaves.
"""

from collections.abc import Callable

from django.utils.translation import gettext_noop

from tools_admin.exceptions import Unavailable

NEVER_SENT = gettext_noop("It was never sent.")

MaySend = Callable[[], bool]


def always() -> bool:
    return True


def require(may_send: MaySend) -> None:
    if not may_send():
        raise Unavailable(NEVER_SENT)
