"""The channel layer of a site that is one process."""

import time

from channels.layers import InMemoryChannelLayer


class Layer(InMemoryChannelLayer):
    """The stock one looks through every socket for expired messages each time that it sends."""

    cleaned_at = 0.0

    def _clean_expired(self) -> None:
        if time.monotonic() - self.cleaned_at > 1:
            self.cleaned_at = time.monotonic()
            super()._clean_expired()
