"""PostgreSQL with no state kept between transactions, so that it works behind PgBouncer."""

from typing import Any

from django.conf import settings
from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def set_autocommit(self, autocommit: bool, *arguments: Any, **options: Any) -> None:
        """Limit each transaction's idle time, or a frozen process would keep its locks for ever."""
        super().set_autocommit(autocommit, *arguments, **options)
        if autocommit or "options" in self.settings_dict["OPTIONS"]:
            return
        limit = f"{max(settings.AGENTSITE_LEASE_SECONDS, 10):.0f}s"
        try:
            with self.wrap_database_errors:
                self.connection.execute(f"SET LOCAL idle_in_transaction_session_timeout='{limit}'")
        except BaseException:
            self.close()  # `atomic` was not entered, so nothing else would end the transaction.
            raise

    def chunked_cursor(self) -> Any:
        """Use a server-side cursor only in a transaction: the next may get another session."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()
