"""The faults, and when they strike."""

import logging
import random
import signal
import time
from functools import partial

from tests.faults.storm import club, model, shop, vouchers
from tests.faults.storm.cast import AGENT, CUSTOMERS
from tests.faults.storm.record import Strike
from tests.faults.storm.restoring import restore_an_earlier_backup
from tests.faults.storm.stack import LEASE_SECONDS

logger = logging.getLogger(__name__)

PAST_THE_LEASE_SECONDS = LEASE_SECONDS * 1.5
OUTAGE_SECONDS = 0.5
# Before a fault of the site strikes. A refresh that comes first sets it off too.
CHANGES_AWAITED = [0, 1, 1, 3]


def ways_of(misbehaviour, ways, requests=1):
    return {way: partial(misbehaviour.inflict, way, requests) for way in ways}


class Faults:
    """The site and each of the servers that it calls suffer one fault at a time, side by side."""

    def __init__(self, stack, model_server, shop_server, mcp_server, people, record, seed):
        self.client = people.client
        self.stack, self.record, self.chance = stack, record, random.Random(seed)
        of_the_site = self.of_several_processes() if stack.workers else self.of_one_process()
        restore = partial(restore_an_earlier_backup, stack, people, record)
        self.kinds = {
            "site": of_the_site | {"restored from a backup": restore},
            "model": ways_of(model_server.faults, model.FAULTS, requests=3),
            "tool server": ways_of(shop_server.faults, shop.FAULTS)
            | ways_of(shop_server.top_up_faults, [shop.TOP_UP_FAULT]),
            "MCP server": ways_of(mcp_server.faults, vouchers.FAULTS),
            "token endpoint": ways_of(people.club.token_faults, club.TOKEN_FAULTS),
        }

    def plan(self, count, actions, only):
        """For each target, its faults with the number of approved actions at which each is due."""
        every_kind = [(target, kind) for target, kinds in self.kinds.items() for kind in kinds]
        if only:
            every_kind = [each for each in every_kind if ": ".join(each) in only]
        if not every_kind:
            raise ValueError(f"This setup has no such fault: {only}")
        drawn = []
        while len(drawn) < count:  # Round after round, so that no kind is left to luck.
            drawn += self.chance.sample(every_kind, len(every_kind))
        plan = {target: [] for target in self.kinds}
        for position, (target, kind) in enumerate(drawn[:count]):
            plan[target].append((kind, actions * position // count))
        return plan

    def inflict(self, target, planned):
        for kind, due in planned:
            self.wait_for_approvals(due)
            began = time.monotonic()
            if target == "site":
                self.strike_the_site(kind)
            else:
                self.kinds[target][kind]()
            self.record.faults.append(f"{target}: {kind}")
            seconds, approved = time.monotonic() - began, len(self.record.approved)
            logger.info("%s: %s (%.1f s; %d approved)", target, kind, seconds, approved)

    def wait_for_approvals(self, count):
        while (so_far := len(self.record.approved)) < count:
            self.record.wait_until(lambda: len(self.record.approved) > so_far, "more was approved")

    def strike_the_site(self, kind):
        self.record.expects_a_pause = kind.endswith("paused")
        self.take_aim()
        self.record.strikes.append(strike := Strike(kind, time.monotonic()))
        self.kinds["site"][kind]()
        strike.ended = ended = time.monotonic()
        self.record.expects_a_pause = False
        # Each one, or the healthy would hide a process that is alive and does nothing.
        askers = [process.name for process in self.stack.workers or self.stack.daphnes]
        for name in [*askers, *(daphne.url for daphne in self.stack.daphnes)]:
            has_worked = partial(self.has_worked, name, ended)
            self.record.wait_until(has_worked, f"{name} worked again after '{kind}'")
        self.record.recoveries.append((time.monotonic() - ended, kind))

    def take_aim(self):
        """At the worst moments: when a change is in flight, or a refresh if one comes soon."""
        ledger, refreshes = self.record.ledger, self.record.refreshes
        awaited, so_far = len(ledger) + self.chance.choice(CHANGES_AWAITED), len(refreshes)
        self.record.wait_until(
            lambda: len(ledger) >= awaited or len(refreshes) > so_far, "a change was sent"
        )

    def has_worked(self, name, since):
        return self.record.worked_at.get(name, 0) > since

    def of_processes(self, name, processes):
        one = partial(self.chance.choice, processes)
        return {
            f"{name} killed": lambda: one().restart(signal.SIGKILL),
            f"{name} terminated": lambda: one().restart(signal.SIGTERM),
            f"{name} paused": lambda: self.pause(one()),
        }

    def pause(self, process):
        with process.paused():
            self.record.sleep(PAST_THE_LEASE_SECONDS)
            if workers := self.stack.workers:  # They must go on, whatever locks it holds.
                since = time.monotonic()
                self.record.wait_until(
                    lambda: any(self.has_worked(worker.name, since) for worker in workers),
                    f"the others went on without {process.name}",
                )

    def of_one_process(self):
        return self.of_processes("server", self.stack.daphnes) | {"disk full": self.fill_the_disk}

    def of_several_processes(self):
        postgres, redis = self.stack.postgres, self.stack.redis
        return {
            **self.of_processes("worker", self.stack.workers),
            **self.of_processes("Daphne", self.stack.daphnes),
            "Redis restarted": partial(self.restart, redis),
            "Redis flushed": redis.flush,
            "PostgreSQL restarted": partial(self.restart, postgres, "fast"),
            "PostgreSQL crashed": partial(self.restart, postgres, "immediate"),
        }

    def restart(self, service, *how):
        service.stop(*how)
        self.record.sleep(OUTAGE_SECONDS)
        service.start()

    def fill_the_disk(self):
        """Until it is felt, since SQLite can go on for a while in the room that it has."""
        (server,) = self.stack.daphnes
        with self.stack.disk.full(server.child.pid) as take_all_room:

            def is_felt():
                take_all_room()
                # A write of our own, since every customer may be only waiting by now.
                answer, _ = self.client.post(
                    CUSTOMERS[0], "/conversations", {201, 503}, agent=AGENT
                )
                return answer.status_code == 503

            self.record.wait_until(is_felt, "the full disk was felt")
            self.record.sleep(PAST_THE_LEASE_SECONDS)
