from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from audit import log
from tests.support import help_pages
from tools_admin.documents import library


@pytest.fixture
def source(world):
    return help_pages.give_source(world)


def run(*arguments, fails=""):
    said = StringIO()
    if fails:
        with pytest.raises(CommandError, match=fails):
            call_command("documents", *map(str, arguments), stdout=said)
    else:
        call_command("documents", *map(str, arguments), stdout=said)
    return said.getvalue().splitlines()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_a_second_run_takes_what_changed_and_prunes_when_asked(source, tmp_path, monkeypatch):
    help_pages.read_in_process(monkeypatch)
    unseen = dict.fromkeys([".env", ".git/a.txt", "~$a.docx", "logo.png", "site.css"], "A\nsecret")
    pages = dict.fromkeys(["a.txt", "ru/b.txt", "c.txt"], "A\nOne")
    folder = write(tmp_path / "help", unseen | pages)
    write(tmp_path / "other", {"a.txt": "A\nsecret"})
    for name, target in [("out", "../other"), ("out.txt", "../other/a.txt"), ("env.txt", ".env")]:
        (folder / name).symlink_to(target)
    said = run("add", "help", folder)
    assert f"Skipped {folder}/logo.png: A picture has no text to search." in said
    assert f"Skipped {folder}/out: It is a link that leaves the folder." in said
    assert said[-1] == "help: 3 added, 0 replaced, 0 unchanged, 0 removed, 5 skipped, 0 not read."
    assert help_pages.texts(source, "secret") == []

    library.add(log.SYSTEM, source, "uploaded.txt", b"A\nKept", is_uploaded=True)
    write(folder, {"ru/b.txt": "A\nTwo", "bad.txt": "broken"})
    (folder / "c.txt").unlink()
    assert run("add", "help", folder, fails="Some files were not read")[5:] == [
        f"Not read {folder}/bad.txt: The file has no text in it.",
        "Replaced ru/b.txt: 1 passage.",
        "help: 0 added, 1 replaced, 1 unchanged, 0 removed, 5 skipped, 1 not read.",
    ]
    (folder / "bad.txt").unlink()
    (tmp_path / "empty").mkdir()
    assert "Nothing was removed" in run("add", "help", tmp_path / "empty", "--prune")[0]
    assert run("add", "help", folder, "--prune")[5:7] == ["Removed bad.txt", "Removed c.txt"]
    assert run("remove", "help", "a.txt") == ["Removed a.txt"]
    assert [line.split()[2] for line in run("list", "help")] == ["ru/b.txt:", "uploaded.txt:"]


def test_real_files_are_found_with_their_headings(source, tmp_path):
    files = {
        "returns.md": "# Returns\n\n## Gifts\n\nA gift needs no receipt.",
        "delivery.html": "<h1>Доставка</h1><p>Посылки идут пять дней.</p><script>gift</script>",
    }
    run("add", "help", write(tmp_path / "help", files))
    [gift], [parcel] = help_pages.found(source, "gifts"), help_pages.found(source, "посылка")
    assert (gift["document"], gift["heading"]) == ("returns.md", "Returns > Gifts")
    assert (parcel["heading"], parcel["text"]) == ("Доставка", "Посылки идут пять дней.")


def test_lint_asks_no_paging_of_a_search_of_documents(world):
    help_pages.give_source(world, description="Searches the help pages. Use it for returns.")
    call_command("catalog", "lint", stdout=(said := StringIO()))
    found = [line for line in said.getvalue().splitlines() if "search_help," in line]
    assert len(found) == 1
    assert "no_when_not_to_use" in found[0]


def test_mistakes_are_named(source, tmp_path, monkeypatch):
    help_pages.read_in_process(monkeypatch)
    write(tmp_path, {"en/a.txt": "A\nOne", "ru/a.txt": "A\nTwo"})
    run("add", "shop", tmp_path, fails="There is no source of documents called shop")
    run("remove", "help", "a.txt", fails="help has no document a.txt")
    said = run("add", "help", tmp_path / "en", tmp_path / "ru", fails="not read")
    assert "It would have the same name as" in said[0]
