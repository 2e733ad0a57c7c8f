"""Bytes are kept for as long as a row names them, in a folder or in a real bucket."""

import errno
import os
import shutil
import socket
import stat

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import transaction

from agentsite import storage_config
from agentsite.backups import files
from agentsite.server import storage_check
from chat.models import Attachment
from tests.support import seaweedfs
from tests.support.stored_files import contents_of, sweep_after, use_bucket, use_folder
from tools_admin import storage
from tools_admin.models import LooseFile
from tools_admin.storage import loose
from tools_admin.storage.errors import NotShared


def named(world, key, number=1):
    return Attachment.objects.create(
        conversation=world.conversation, number=number, size=1, key=key
    )


def answer_to_probe(client, monkeypatch):
    monkeypatch.setattr(storage_check, "asking", None)
    monkeypatch.setattr(storage_check, "WAIT_SECONDS", 30)
    answer = client.get("/readyz")
    return answer.status_code, answer.json()


def test_the_folder_is_private(world, files_folder):
    key = storage.put(b"one")
    modes = [
        stat.S_IMODE(one.stat().st_mode)
        for one in [files_folder, (files_folder / key).parent, files_folder / key]
    ]
    assert modes == [0o700, 0o700, 0o600]
    assert storage.get(key) == b"one"


def test_bytes_that_no_row_came_to_name_are_swept(world, files_folder):
    named(world, storage.put(b"kept"))
    storage.put(b"orphan")
    sweep_after(minutes=59)
    assert contents_of(files_folder) == [b"kept", b"orphan"]
    sweep_after(minutes=2)
    assert contents_of(files_folder) == [b"kept"]
    assert not LooseFile.objects.exists()


def test_bytes_go_with_the_last_row_that_names_them_once_that_is_committed(world, files_folder):
    first = named(world, storage.put(b"one"))
    second = named(world, first.key, 2)
    first.delete()
    with transaction.atomic():
        Attachment.objects.all().delete()
        transaction.set_rollback(True)
    sweep_after(days=1)
    assert contents_of(files_folder) == [b"one"]
    second.delete()
    loose.sweep()
    loose.sweeping.result(30)
    assert contents_of(files_folder) == []


def test_a_deletion_that_fails_is_made_later(world, files_folder, monkeypatch):
    named(world, storage.put(b"one")).delete()
    with monkeypatch.context() as patch:
        patch.setattr(os, "remove", failing(errno.EIO))
        with pytest.raises(storage.StorageError):
            storage.delete_due()
    assert contents_of(files_folder) == [b"one"]
    sweep_after(minutes=2)
    assert contents_of(files_folder) == []


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


def test_a_full_disk_says_so_and_keeps_no_part(world, files_folder, monkeypatch):
    named(world, storage.put(b"earlier"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", failing(errno.ENOSPC))
        with pytest.raises(storage.StorageError, match="is full"):
            storage.put(b"too much")
    storage.delete_due()
    assert contents_of(files_folder) == [b"earlier"]


def test_a_machine_with_another_storage_is_noticed(world, settings, tmp_path, client, monkeypatch):
    use_folder(settings, tmp_path / "second")
    storage_check.require_shared()  # With no files, there is nothing to share.
    first = use_folder(settings, tmp_path / "first")
    key = named(world, storage.put(b"one")).key
    named(world, storage.put(b"erased"), 2).delete()
    assert answer_to_probe(client, monkeypatch) == (200, {"status": "ok"})

    second = use_folder(settings, tmp_path / "second")
    assert answer_to_probe(client, monkeypatch) == (503, {"status": storage_check.NOT_SHARED})
    with pytest.raises(ImproperlyConfigured, match="AGENTSITE_STORAGE_URL"):
        storage_check.require_shared()
    for attempt in [lambda: storage.put(b"two"), lambda: storage.get(key), storage.delete_due]:
        with pytest.raises(NotShared):
            attempt()
    assert not second.exists()

    shutil.copytree(first, second)
    call_command("acceptstorage")
    storage.delete_due()
    assert contents_of(second) == [b"one"]
    use_folder(settings, tmp_path / "first")
    assert storage_check.ask() == storage_check.NOT_SHARED


def test_a_bucket_that_is_down_stops_only_files(
    world, files_folder, settings, client, monkeypatch, caplog
):
    key = named(world, storage.put(b"one")).key
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr("tools_admin.storage.bucket.TRIES", 1)
        use_bucket(settings, f"http://key:hush@127.0.0.1:{closed.getsockname()[1]}/files")
        for attempt in [lambda: storage.put(b"two"), lambda: storage.get(key)]:
            with pytest.raises(storage.StorageError, match="not working"):
                attempt()
        storage_check.require_shared()
        degraded = {"status": "ok", "files": storage_check.UNREACHABLE}
        assert answer_to_probe(client, monkeypatch) == (200, degraded)
    assert "Could not connect" in caplog.text
    assert "hush" not in caplog.text


@pytest.fixture
def bucket(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with seaweedfs.running() as server:
        yield server


@pytest.mark.services
def test_from_a_folder_to_a_real_bucket_and_back(
    world, files_folder, settings, tmp_path, monkeypatch, caplog, bucket
):
    def move(use, place):
        backup = list(files.lines(loose.named_keys(), files.Copied()))
        use(settings, place)
        with files.taken_from(iter([*backup, {"end": True}]), files.Copied()) as rest:
            assert list(rest) == [{"end": True}]
        call_command("acceptstorage")

    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]:
        monkeypatch.setenv(name, "of-another-program")
    content = os.urandom(2_000_000)
    large = named(world, storage.put(content))
    move(use_bucket, bucket.url)
    file = named(world, storage.put(b"one"), 2)
    assert (storage.get(file.key), bucket.keys()) == (b"one", {large.key, file.key})
    file.delete()
    storage.delete_due()
    assert bucket.keys() == {large.key}
    with pytest.raises(storage.Missing):
        storage.open(file.key)
    move(use_folder, tmp_path / "other")
    assert contents_of(tmp_path / "other" / "files") == [content]

    use_bucket(settings, bucket.url)
    assert storage_check.ask() == storage_check.NOT_SHARED
    use_bucket(settings, bucket.url.replace("real-secret", "right-secret"))
    with pytest.raises(storage.StorageError, match="not working"):
        storage.put(b"one")
    assert "403" in caplog.text


def test_the_address_of_a_bucket():
    url = "https://KEY:a%2Fb+c@s3.example.com:9000/shop/site/one/?region=eu-west-1"
    assert storage_config.bucket_at(url) == {
        "endpoint_url": "https://s3.example.com:9000",
        "access_key": "KEY",
        "secret_key": "a/b+c",
        "bucket_name": "shop",
        "location": "site/one",
        "region_name": "eu-west-1",
        "addressing_style": "path",
    }


@pytest.mark.parametrize(
    "url",
    [
        "https://s3.example.com/shop",
        "https://KEY:hush@s3.example.com",
        "https://KEY:hush/more@s3.example.com/shop",
        "s3://KEY:hush@s3.example.com/shop",
        "https://KEY:hush@s3.example.com/shop?regoin=eu",
    ],
)
def test_a_flawed_address_is_refused_without_its_secret(url):
    with pytest.raises(ImproperlyConfigured, match="AGENTSITE_STORAGE_URL") as refusal:
        storage_config.bucket_at(url)
    assert "hush" not in str(refusal.value)
