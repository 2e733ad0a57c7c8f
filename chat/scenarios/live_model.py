"""Asking the real model on a scenario's behalf: retried, billed apart, recorded, cancellable."""

import time
from concurrent.futures import wait

from django.db.models import QuerySet

from audit.lib.text import to_json
from chat.billing import spending
from chat.engine import retries
from chat.llm.null_listener import NullListener
from chat.llm.protocol import Abandoned, ModelError, Reply, Request, Usage
from chat.models import Attempt
from chat.runtime import process
from chat.scenarios import recordings
from chat.scenarios.fixtures import Environment
from tools_admin.lib import threads

CHECK_SECONDS = 0.5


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
        sent = len(to_json(description))
        failures: list[str] = []
        while True:
            listener = NullListener()
            try:
                reply = self.exchange(request, listener, sent)
            except ModelError as error:
                if error.usage:
                    self.charge(error.usage, sent, listener.length)
                pause = retries.pause_after(error, failures)
                if pause is None or error.cause == "overflow":
                    raise
                failures.append(error.cause)
                self.sleep(pause)
            else:
                self.charge(reply.usage, sent, reply.length)
                self.tape.takes.append(recordings.recorded(description, reply))
                return reply

    def exchange(self, request: Request, listener: NullListener, sent: int) -> Reply:
        self.renew_or_abandon()
        reply = threads.in_background(self.environment.choice.connect().reply, request, listener)
        try:
            while not wait([reply], CHECK_SECONDS).done:
                self.renew_or_abandon()
        except Abandoned:
            listener.is_abandoned = True
            self.charge(Usage(), sent, listener.length)
            raise
        return reply.result()

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, CHECK_SECONDS))
            self.renew_or_abandon()

    def renew_or_abandon(self) -> None:
        if process.stopping.is_set() or not self.held.exists():
            raise Abandoned
        if time.monotonic() - self.renewed_at >= process.renewal_seconds():
            process.update(self.held, lease_until=process.lease_end())
            self.renewed_at = time.monotonic()
        threads.release_connection()

    def charge(self, usage: Usage, sent: int, received: int) -> None:
        attempt, choice = self.attempt, self.environment.choice
        bill = spending.bill_for(choice.name, choice.prices, usage, sent, received)
        agent = attempt.scenario.agent
        spending.charge(bill, attempt.run.actor, agent.name if agent else "", "lab")
        attempt.steps += 1
        attempt.tokens += bill.tokens
        attempt.cost += bill.cost or 0
        attempt.unpriced += bill.cost is None
        attempt.is_estimate |= bill.estimated
