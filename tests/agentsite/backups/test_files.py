"""A backup carries the stored files, from either storage to either."""

import gzip
import os
import tracemalloc

import pytest
from django.core.management import CommandError, call_command

from agentsite.backups import dump, files, restore
from chat.models import Attachment
from tests.support.stored_files import contents_of, use_folder
from tools_admin import storage


def stored(world, *contents):
    return [
        Attachment.objects.create(
            conversation=world.conversation, number=number, size=len(one), key=storage.put(one)
        )
        for number, one in enumerate(contents)
    ]


def put_back(lines):
    with files.taken_from(iter(lines), copied := files.Copied()) as rest:
        assert any(line == {"end": True} for line in rest), "cut short"
    return copied


def test_a_backup_of_a_site_with_no_files_has_only_tables(world, tmp_path):
    dump.back_up(tmp_path / "backup", lambda: None)
    header, *middle, end = restore.lines_of(tmp_path / "backup")
    assert (header["agentsite_backup"], end) == (1, {"end": True})
    assert all(isinstance(line, list) or "table" in line for line in middle)


def test_files_pass_through_a_piece_at_a_time(world, files_folder, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PIECE", 30_000)
    contents = [b"", os.urandom(4_000_000)]
    keys = [one.key for one in stored(world, *contents)]
    tracemalloc.start()
    try:
        with gzip.open(tmp_path / "backup", "wt", compresslevel=0) as backup:
            backup.writelines(
                dump.written(line).decode() + "\n" for line in files.lines(keys, files.Copied())
            )
            backup.write('{"end":true}\n')
        other = use_folder(settings, tmp_path / "other")
        put_back(restore.lines_of(tmp_path / "backup"))
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
    assert contents_of(other) == contents


def test_a_failed_restore_deletes_only_the_files_that_it_added(
    world, files_folder, settings, tmp_path
):
    keys = [one.key for one in stored(world, b"one", b"two", b"three")]
    *lines, _cut_off = files.lines(keys, files.Copied())
    (files_folder / keys[1]).unlink()
    with pytest.raises(AssertionError, match="cut short"):
        put_back(lines)
    assert contents_of(files_folder) == [b"one", b"three"]


def test_a_lost_file_is_reported_and_one_that_was_just_erased_is_not(world, files_folder, tmp_path):
    _kept, lost, erased = stored(world, b"kept", b"lost", b"erased")
    (files_folder / lost.key).unlink()
    keys, copied = [erased.key], files.Copied()
    erased.delete()
    storage.delete_due()
    assert (list(files.lines(keys, copied)), copied.missing) == ([], [])
    with pytest.raises(CommandError, match=rf"can be restored, but lacks .* \(1\): {lost.key}"):
        call_command("backup", tmp_path / "backup")
    assert list(restore.lines_of(tmp_path / "backup"))[-2:] == ["a2VwdA==", {"end": True}]
