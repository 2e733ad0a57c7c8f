"""Django's SMTP backend, with a limit on the whole exchange as well as on each read."""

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
            def getreply(self) -> tuple[int, bytes]:
                # smtplib connects and reads the greeting in one call, with only this between.
                if deadline and self.file is None:
                    deadline.watch(self.sock)
                return super().getreply()

        return Connection
