"""What the benchmarks of search share. Import it first: it sets Django up."""

import argparse
import os

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command

if not apps.ready:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()


def start():
    """Make an empty database, with the embedding model that the command line names, if any."""
    parser = argparse.ArgumentParser()
    for name in ["url", "model", "query-prefix", "passage-prefix"]:
        parser.add_argument(f"--{name}", default="")
    given = parser.parse_args()
    settings.AGENTSITE_EMBEDDING_BASE_URL = given.url
    settings.AGENTSITE_EMBEDDING_MODEL = given.model
    settings.AGENTSITE_EMBEDDING_QUERY_PREFIX = given.query_prefix
    settings.AGENTSITE_EMBEDDING_PASSAGE_PREFIX = given.passage_prefix
    settings.AGENTSITE_EMBEDDING_SECONDS = 120  # A fall back to words would spoil the figures.
    call_command("migrate", verbosity=0)
