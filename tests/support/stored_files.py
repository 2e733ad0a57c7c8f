"""Giving a test a storage of its own."""

from datetime import timedelta

from django.db.models import F

from agentsite import storage_config
from tools_admin import storage
from tools_admin.models import LooseFile


def use_folder(settings, data_folder):
    settings.STORAGES = settings.STORAGES | {"default": storage_config.default_storage(data_folder)}
    return data_folder / "files"


def use_bucket(settings, url):
    chosen = {
        "BACKEND": "tools_admin.storage.bucket.Bucket",
        "OPTIONS": storage_config.bucket_at(url),
    }
    settings.STORAGES = settings.STORAGES | {"default": chosen}


def contents_of(folder):
    """Of its files, without the storage's mark."""
    return sorted(path.read_bytes() for path in folder.glob("??/*"))


def sweep_after(**time_passed):
    LooseFile.objects.update(due_at=F("due_at") - timedelta(**time_passed))
    storage.delete_due()
