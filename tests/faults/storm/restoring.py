"""Losing the database in mid-run, and going back to a backup that the site has run on from."""

from concurrent.futures import ThreadPoolExecutor

from tests.faults.storm.record import Visit, is_over

# Of the visits that had ended before a backup. The files of all are fetched when the run ends.
LATEST_LOOKED_INTO = 9


def restore_an_earlier_backup(stack, people, record):
    """All that the backup holds as unfinished is finished first, so any of it could be repeated."""
    said = {visit.conversation: list(visit.accepted) for visit in record.current_visits()}
    finished = {visit.conversation for visit in record.current_visits() if is_finished(visit)}
    backup = stack.back_up()
    with people.kept_out():
        undone = [visit for visit in record.current_visits() if visit.conversation not in finished]
        for visit in undone:
            people.read_again(visit)
            people.download_files(visit, "before a restore")
            visit.is_undone = True
        record.note_progress()
        stack.restore(backup)
        record.note_progress()
        people.let_in(stack.give_access())
        returning = [
            Visit(
                visit.conversation,
                visit.task,
                said.get(visit.conversation, []),
                number=visit.number,
                via=visit.via,
                calls=dict(visit.calls),
            )
            for visit in undone
            if visit.conversation in said or visit.via or people.finds(visit)
        ]
        earlier = record.current_visits()[-LATEST_LOOKED_INTO:]
        record.visits += returning
    with ThreadPoolExecutor() as pool:
        list(pool.map(people.outside.come_back, returning))
        list(pool.map(people.attend, returning))
    for visit in [*earlier, *returning]:
        people.download_files(visit, "after a restore")


def is_finished(visit):
    if visit.has_more_calls or not visit.state:
        return False
    return is_over(visit.state) and visit.state["status"] == "idle"
