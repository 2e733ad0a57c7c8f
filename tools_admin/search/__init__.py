"""Search by words and by meaning, in ordinary tables.

    prepared = search.prepare("Returns", [Piece("Within 30 days.", heading="When")])
    with transaction.atomic():
        search.put(source, document.pk, prepared)
    search.search(source, "how long do I have?", 5).passages

A passage is a row of `tools_admin.models.Passage`: read it freely, and write it only through this.
Vectors follow by themselves, in the background. Rights and the audit log are the caller's business.
"""

from tools_admin.search.index import Piece, Prepared, prepare, put, remove
from tools_admin.search.passages import Found, search

__all__ = ["Found", "Piece", "Prepared", "prepare", "put", "remove", "search"]
