"""Files: the same bytes are uploaded, shown to approvers, sent to the tool, logged and kept."""

from collections import Counter

from tests.faults.storm.cast import visit_of
from tests.faults.storm.retail import CLAIM, RECEIPT


def breaches(checker):
    record = checker.record
    return {
        "another file was sent": list(other_files_sent(checker)),
        "file lost or altered": [
            str(one)
            for one in record.downloads
            if one.sha256 != record.uploads[one.visit, one.name]
        ],
    }


def other_files_sent(checker):
    for entry in checker.record.ledger:
        if entry.tool != CLAIM:
            continue
        started = [one for one in checker.events[entry.call] if one["kind"] == "call.started"]
        accounts = {
            "uploaded": [[checker.record.uploads[visit_of(entry.arguments), RECEIPT]]],
            "approved": [click.files for click in checker.decisions(entry.call)],
            "logged": [list(one["details"].get("files", {}).values()) for one in started],
        }
        for name, hashes in accounts.items():
            if any(one != entry.files for one in hashes):
                yield f"call {entry.call} sent {entry.files}, and what was {name} is {hashes}"


def counts(checker):
    record = checker.record
    return {
        "files uploaded": len(record.uploads),
        "files that reached a tool server": sum(len(entry.files) for entry in record.ledger),
        "files downloaded again": Counter(one.when for one in record.downloads),
    }
