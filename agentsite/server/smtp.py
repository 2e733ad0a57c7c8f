"""Django's SMTP backend, with a limit on the whole exchange as well as on each read."""

import socket
from collections.abc import Sequence
from typing import Any

from django.core.mail import EmailMessage
from django.core.mail.backends import smtp

from tools_admin.lib.deadline import Deadline

TOTAL_SECONDS = 60


class EmailBackend(smtp.EmailBackend):
    deadline: Deadline | None = None

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        with Deadline(TOTAL_SECONDS) as self.deadline:
            return super().send_messages(email_messages)

    @property
    def connection_class(self) -> Any:
        deadline = self.deadline

        class Connection(super().connection_class):  # type: ignore[misc]
            # smtplib connects and reads the greeting in one call, with only this between.
            def _get_socket(self, *arguments: Any) -> socket.socket:
                connected = super()._get_socket(*arguments)
                if deadline:
                    deadline.watch(connected)
                return connected

        return Connection
