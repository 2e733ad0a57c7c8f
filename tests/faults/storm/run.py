"""One run, from the first process started to the last one stopped."""

import operator
import os
import threading
import traceback
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from tests.faults.storm.checker import FEATURES, Checker
from tests.faults.storm.client import Client
from tests.faults.storm.club import Club
from tests.faults.storm.console import Console
from tests.faults.storm.faults import PAST_THE_LEASE_SECONDS, Faults
from tests.faults.storm.model import Model, is_asked_again
from tests.faults.storm.people import People
from tests.faults.storm.record import Aborted, Record
from tests.faults.storm.retail import VOUCHER, Retail
from tests.faults.storm.shop import Shop
from tests.faults.storm.stack import TOOL_TIMEOUT_SECONDS, Stack
from tests.faults.storm.vouchers import Vouchers

SEVERAL, ONE_PROCESS = "several", "one"


@dataclass
class Report:
    counts: dict
    breaches: dict

    @property
    def is_clean(self):
        return not any(self.breaches.values())


def run(data, folder, setup, *, seed, actions, faults, customers, only=None):
    began, retail, record = os.times(), Retail(data), Record()
    with ExitStack() as cleanup:
        model = cleanup.enter_context(Model(retail, record, PAST_THE_LEASE_SECONDS))
        shop = cleanup.enter_context(Shop(retail, record, PAST_THE_LEASE_SECONDS))
        club = cleanup.enter_context(Club(shop))
        vouchers = cleanup.enter_context(Vouchers(record))
        stack = Stack(cleanup, folder, f"{model.url}/v1", record, setup == SEVERAL)
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        http = cleanup.enter_context(httpx2.Client(trust_env=False, cookies=no_cookies))
        browser = cleanup.enter_context(httpx2.Client(trust_env=False))
        console = Console(Client(browser, stack.daphnes, record), record)
        with suppress(Aborted):
            catalog = retail.catalog(shop.url, vouchers.url, club.url, TOOL_TIMEOUT_SECONDS)
            stack.site.import_catalog(catalog)
            stack.start()
            people = People(
                Client(http, stack.daphnes, record), console, club, retail, record, seed
            )
            people.let_in(stack.give_access())
            weather = Faults(stack, model, shop, vouchers, people, record, seed)
            plan = weather.plan(faults, actions, only)
            drive(stack, people, weather, record, plan, actions, customers)
        stack.read_the_audit_log()
    checker = Checker(record, stack.events.values())
    counts = counts_of(record, checker) | {"audit events": len(stack.events)}
    if setup == ONE_PROCESS:
        counts["full disk made by"] = stack.disk.method
    counts |= time_since(began)
    # A run that was cut short leaves work open, and that is not worth listing.
    breaches = {} if record.aborted.is_set() else checker.breaches()
    breaches["audit chain broken"] = stack.broken_chains
    return Report(counts, breaches | {"other problems": record.problems})


def time_since(began):
    """PostgreSQL detaches itself, so its time is not counted."""
    user, system, its_user, its_system, elapsed = map(operator.sub, os.times(), began)
    cpu = {"the harness": round(user + system), "the site": round(its_user + its_system)}
    return {"seconds": round(elapsed), "CPU seconds": cpu}


def drive(stack, people, weather, record, plan, actions, customers):
    threads = []

    def in_thread(job, *arguments):
        def guarded():
            try:
                job(*arguments)
            except Aborted:
                pass
            except Exception:
                record.abort(traceback.format_exc())

        thread = threading.Thread(target=guarded)
        thread.start()
        threads.append(thread)
        return thread

    def look_back_at(visits):
        for visit in visits:
            people.read_again(visit)
            people.download_files(visit, "at the end")

    def wait_for(awaited):
        while any(thread.is_alive() for thread in awaited):
            stack.check()
            record.sleep(0.2)

    try:
        visiting = [in_thread(people.keep_visiting) for _ in range(customers)]
        striking = [in_thread(weather.inflict, *each) for each in plan.items()]
        wait_for([*striking, in_thread(weather.wait_for_approvals, actions)])
        people.closing_time.set()
        wait_for(visiting)
        visits = iter(record.current_visits())
        wait_for([in_thread(look_back_at, visits) for _ in range(customers)])
        stack.check()
    except BaseException:
        record.aborted.set()
        raise
    finally:  # Or a fault could start a process after the others have been stopped.
        for thread in threads:
            thread.join()


def counts_of(record, checker):
    approved = checker.approved()
    again = [call for call in checker.calls.values() if is_asked_again(call["arguments"])]
    conversations = {visit.conversation: visit for visit in checker.visits}
    messages = {(visit.conversation, text) for visit in record.visits for text in visit.accepted}
    settled = {finding.call: finding.happened for finding in record.findings}
    via_of = {call: visit.via for visit in record.visits for call in visit.calls}
    sent = {entry.call for entry in record.ledger}
    unsent = [call for call in approved if call["status"] == "failed" and call["id"] not in sent]
    seconds, kind = max(record.recoveries, default=(0, "nothing"))
    return {
        "conversations": len(conversations),
        "different tasks": len({visit.task for visit in record.visits}),
        "messages accepted": len(messages),
        "conversations by status": Counter(
            visit.state["status"] for visit in conversations.values()
        ),
        "turns that failed with a notice": len(checker.failed_turns),
        "clicks": Counter(click.outcome for click in record.clicks),
        "rejected actions": sum(call["status"] == "rejected" for call in checker.calls.values()),
        "approved actions": len(approved),
        "approved actions by status": Counter(call["status"] for call in approved),
        "of those, failed before they arrived": Counter(call.get("error", "") for call in unsent),
        "changes that reached a tool server": len(record.ledger),
        "of those, with no click": sum(not checker.clicks[entry.call] for entry in record.ledger),
        "of those, over MCP": sum(entry.tool == VOUCHER for entry in record.ledger),
        "of those, through the gateway": Counter(
            via_of[entry.call] for entry in record.ledger if entry.call in via_of
        ),
        "calls that an outside agent sent again": record.retries,
        "changes acted on": len(checker.acted_on),
        "unknown outcomes settled": Counter(
            "happened" if happened else "did not happen" for happened in settled.values()
        ),
        "changes that the model asked for again": Counter(call["status"] for call in again),
        "changes sent a second time": Counter(
            why or "nobody allowed it" for _, why in checker.repeats()
        ),
        "conversations that a restore took back": sum(visit.is_undone for visit in record.visits),
        "of those, taken up again": len(record.visits)
        - len({visit.conversation for visit in record.visits}),
        **{name: count for one in FEATURES for name, count in one.counts(checker).items()},
        "faults": len(record.faults),
        "faults by kind": Counter(record.faults),
        "slowest recovery": f"{seconds:.1f} s, after: {kind}",
        "API requests sent again": record.resends,
    }
