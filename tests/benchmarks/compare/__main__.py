"""Run a model bare and inside Agentsite on the same requests. See docs/model-benchmark.md.

python -m tests.benchmarks.compare RESULTS.jsonl [--url URL]
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(prog="python -m tests.benchmarks.compare", description=__doc__)
    add = made.add_argument
    add("results", type=Path, help="is added to; what it already has is not run again")
    add("--url", default="", help="without it, the built-in model; a key goes in BENCHMARK_KEY")
    add("--model", default="", help="the endpoint's name for it, or AGENTSITE_BUILTIN_MODEL")
    add("--preset", default="", help="such as llamacpp; otherwise it is told from the address")
    add("--window", type=int, default=32_768)
    add("--temperature", type=float)
    add("--max-tokens", type=int)
    add("--name", help="what the table calls the model")
    add("--set", default="unseen", choices=["unseen", "tuning", "none"])
    add("--kind", action="append", help="only requests of this kind, such as chained")
    add("--bfcl", type=Path, metavar="FOLDER", help="add a sample of the BFCL files there")
    add("--each", type=int, default=10, help="the sample's size for each of BFCL's five parts")
    add("--seed", type=int, default=1)
    add("--ways", nargs="*", help="bare, inside, no-GUARD; with none, it only prints the table")
    add("--checkout", type=Path, help="measure the Agentsite in this folder, such as a release")
    add("--misses", action="store_true", help="print each miss")
    return made


def main() -> None:
    given = parser().parse_args()
    if given.checkout:
        if not (given.checkout / "chat").is_dir():
            sys.exit(f"There is no Agentsite in {given.checkout}.")
        sys.dont_write_bytecode = True
        sys.path.insert(0, str(given.checkout.resolve()))
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    settings.OPENAI_BASE_URL = ""
    settings.AGENTSITE_BUILTIN_MODEL = "" if given.url else given.model
    measure(given)


def measure(given: argparse.Namespace) -> None:
    # These need Django, and the checkout that was asked for.
    from tests.benchmarks.compare import bare, cases, inside, results, running, turns
    from tests.support.service import Service

    usual = ["bare", "inside"] if given.url else ["inside"]
    known = [*usual, *(f"no-{guard}" for guard in inside.WITHOUT)]
    ways = usual if given.ways is None else given.ways
    if unknown := set(ways) - set(known):
        sys.exit(f"{min(unknown)} is not one of the ways to run this model: {', '.join(known)}.")
    chosen = cases.of_set(given.set)
    chosen += cases.of_bfcl(given.bfcl, given.each, given.seed) if given.bfcl else []
    if not (chosen := [one for one in chosen if one.kind in (given.kind or [one.kind])]):
        sys.exit(f"No request was chosen. Kinds: {', '.join(cases.KINDS + cases.BFCL_PARTS)}.")
    endpoint = turns.Endpoint(
        given.url,
        given.model,
        os.environ.get("BENCHMARK_KEY", ""),
        given.preset,
        given.window,
        given.temperature,
        given.max_tokens,
    )
    name = given.name or given.model or ("endpoint" if given.url else "built-in")
    name += f" in {given.checkout.resolve().name}" if given.checkout and not given.name else ""
    kept, plays = results.Results(given.results), {}
    with Service() as service:
        if "bare" in ways:
            plays[f"{name}, bare"] = bare.Bare(endpoint).play
        if others := [way for way in ways if way != "bare"]:
            call_command("migrate", verbosity=0)
            site = inside.Inside(endpoint, service)
            for way in others:
                plays[f"{name}, {way}"] = partial(site.play, without=way.partition("no-")[2])
        try:
            running.run(plays, chosen, kept)
        except running.ModelIsDown as error:
            sys.exit(f"The model does not answer. The same command carries on from here. {error}")
    print(*(kept.misses(chosen) if given.misses else []), kept.table(chosen), sep="\n")


if __name__ == "__main__":
    main()
