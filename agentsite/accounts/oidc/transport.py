"""Requests to the identity provider, each with a limit on its whole time."""

from typing import Any

import requests
from requests.adapters import HTTPAdapter

from tools_admin.lib.deadline import Deadline

TOTAL_SECONDS = 15


class TimedAdapter(HTTPAdapter):
    def send(self, *arguments: Any, **options: Any) -> requests.Response:
        # Closed each time, so that the next request has a new connection for its deadline.
        with Deadline(TOTAL_SECONDS) as self.deadline:
            try:
                response = super().send(*arguments, **options)
                response.content  # noqa: B018 (reads the body)
            finally:
                self.close()
        if self.deadline.has_passed:
            raise requests.ReadTimeout("The answer never ended.")
        return response

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        deadline = self.deadline

        class Connection(pool.ConnectionCls):
            def connect(self) -> None:
                super().connect()
                deadline.watch(self.sock)

        pool.ConnectionCls = Connection
        return pool
