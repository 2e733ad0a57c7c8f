"""Bytes by key, in Django's default storage: a private folder, or S3.

    key = storage.put(content)       # First, outside any transaction.
    Document.objects.create(key=key) # Within the hour. The column is a `models.FileKey`.
    storage.get(key)                 # Or `storage.open(key)`, to read it in pieces.
    document.delete()                # Through the ORM, cascades too. The bytes go soon after.

Bytes stay for as long as a `FileKey` column names them, and backups carry exactly those. So a
crash or a refusal after `put` needs no cleaning up. They never change: for new content, `put` it,
and `discard` the old key in the transaction that overwrites it. Workers delete what is due
within seconds, and `delete_due` does that at once.

`put`, `get` and `open` may wait on the network, so they are for no transaction and no event loop.
They raise `StorageError`, whose message is translated and fit for any user.
"""

from tools_admin.storage.content import get, open, put
from tools_admin.storage.errors import Missing, StorageError
from tools_admin.storage.loose import delete_due, discard

__all__ = ["Missing", "StorageError", "delete_due", "discard", "get", "open", "put"]
