"""Time the commands, their twins in the console, and the work done in the background.

AGENTSITE_TEST_DATA=FOLDER python -m tests.benchmarks.features.commands [WORDS OF A ROW]

A command's time includes its start, which the row of `adduser` shows nearly alone.
For PostgreSQL, `source .ci/services` and set AGENTSITE_TEST_ON_POSTGRESQL=1.
"""

import os
import tempfile
from pathlib import Path

import django

from tests.support.scripted import ScriptedModel
from tests.support.service import Service
from tests.support.site import ONE_PROCESS, SEVERAL, Site


def empty_site(folder, model, service):
    setup = SEVERAL if os.environ.get("AGENTSITE_TEST_ON_POSTGRESQL") else ONE_PROCESS
    site = Site(folder, model.url, setup, AGENTSITE_WEBHOOK_URL=f"{service.url}/news")
    site.env.pop("REDIS_URL", None)
    site.migrates_itself = True
    return site


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        Service() as service,
        empty_site(Path(folder), model, service) as site,
    ):
        data = Path(os.environ["AGENTSITE_TEST_DATA"])
        os.environ.clear()  # This process becomes one of the site's.
        os.environ.update(site.env, DJANGO_SETTINGS_MODULE="agentsite.settings")
        django.setup()
        from tests.benchmarks.features import commands_catalog, commands_history
        from tests.benchmarks.features.commands_bench import Bench

        bench = Bench(site, model, service, data)
        commands_catalog.time_all(bench)
        commands_history.time_all(bench, lambda folder: empty_site(folder, model, service))


if __name__ == "__main__":
    main()
