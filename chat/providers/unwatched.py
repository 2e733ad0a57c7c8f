"""Asking a model outside any conversation: for a scenario, an explanation or a test."""

from collections.abc import Callable
from concurrent.futures import wait

from chat.llm.null_listener import NullListener
from chat.llm.protocol import Abandoned, Model, ModelError, Reply, Request, Usage
from tools_admin.lib import threads

CHECK_SECONDS = 0.5


def ask(
    model: Model,
    request: Request,
    listener: NullListener,
    charge: Callable[[Usage, int], None],
    check: Callable[[], None] = lambda: None,
) -> Reply:
    """Return the reply. Whole or not, its usage and its length in characters go to `charge`.

    The model is asked in another thread, so that `check` can give up by raising even if the
    model stays silent.
    """
    pending = threads.in_background(model.reply, request, listener)
    try:
        while not wait([pending], CHECK_SECONDS).done:
            check()
        reply = pending.result()
    except (Abandoned, ModelError) as error:
        listener.is_abandoned = True
        if usage := error.usage if isinstance(error, ModelError) else Usage():
            charge(usage, listener.length)
        raise
    charge(reply.usage, reply.length)
    return reply
