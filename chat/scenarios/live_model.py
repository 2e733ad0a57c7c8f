"""Asking the real model on a scenario's behalf: retried, billed apart, recorded, cancellable."""

import time
from functools import partial

from django.db.models import QuerySet

from audit.lib.text import to_json
from chat.billing import spending
from chat.engine import retries
from chat.engine.guards import review
from chat.llm.null_listener import NullListener
from chat.llm.protocol import Abandoned, ModelError, Reply, Request, Usage
from chat.models import Attempt
from chat.providers import unwatched
from chat.runtime import process
from chat.scenarios import recordings
from chat.scenarios.fixtures import Environment
from tools_admin.lib import threads


class LiveModel:
    def __init__(self, environment: Environment, attempt: Attempt, held: QuerySet[Attempt]) -> None:
        """`held` matches the attempt only while this worker has its lease and it is wanted."""
        self.environment, self.attempt, self.held = environment, attempt, held
        self.is_built_in = environment.choice.is_built_in
        self.tape = recordings.RecordedAttempt(
            answered_by=environment.choice.name, is_built_in=self.is_built_in
        )
        self.renewed_at = time.monotonic()

    def ask(self, request: Request) -> Reply:
        description = recordings.described(request, self.environment.model_name, self.is_built_in)
        charge = partial(self.charge, len(to_json(description)))
        failures: list[str] = []
        misfit = review.Misfit()
        while True:
            self.renew_or_abandon()
            try:
                model = self.environment.choice.connect()
                asked = review.after_failures(request, failures, misfit)
                reply = unwatched.ask(model, asked, NullListener(), charge, self.renew_or_abandon)
            except ModelError as error:
                pause = retries.pause_after(error, failures)
                if pause is None or error.cause == "overflow":
                    raise
                failures.append(error.cause)
                misfit |= review.left_by(error, request)
                self.sleep(pause)
            else:
                self.tape.takes.append(recordings.recorded(description, reply))
                return reply

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, unwatched.CHECK_SECONDS))
            self.renew_or_abandon()

    def renew_or_abandon(self) -> None:
        if process.stopping.is_set() or not self.held.exists():
            raise Abandoned
        if time.monotonic() - self.renewed_at >= process.renewal_seconds():
            process.update(self.held, lease_until=process.lease_end())
            self.renewed_at = time.monotonic()
        threads.release_connection()

    def charge(self, sent: int, usage: Usage, received: int) -> None:
        attempt, choice = self.attempt, self.environment.choice
        bill = spending.bill_for(choice.name, choice.prices, usage, sent, received)
        spending.charge(bill, attempt.run.actor, str(attempt.scenario.agent or ""), "lab")
        attempt.steps += 1
        attempt.tokens += bill.tokens
        attempt.cost += bill.cost or 0
        attempt.unpriced += bill.cost is None
        attempt.is_estimate |= bill.estimated
