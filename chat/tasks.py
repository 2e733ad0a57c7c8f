from uuid import UUID

from celery import shared_task

from chat import dispatch, notifications, performing, process, runner
from chat.scenarios import working


@shared_task(name=dispatch.RUN_TURN)
def run_turn(key: str) -> None:
    with process.busy():
        runner.run_turn(int(key))


@shared_task(name=dispatch.RUN_CALL)
def run_call(key: str) -> None:
    with process.busy():
        performing.run_outliving_call(UUID(key))


@shared_task(name=dispatch.REHEARSE)
def rehearse(key: str) -> None:
    with process.busy():
        working.take_one()


@shared_task(name=dispatch.NOTIFY)
def notify(key: str) -> None:
    notifications.deliver(UUID(key))
