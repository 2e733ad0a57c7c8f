"""Deleting the bytes that no row names. What is to go is in the database, so a crash loses none."""

from tools_admin.models import LooseFile


def discard(*keys: str) -> None:
    """Have these bytes deleted once this transaction commits, unless a row still names them."""
    LooseFile.objects.bulk_create(LooseFile(key=key) for key in keys if key)
