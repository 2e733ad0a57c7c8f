"""Time the console and the account pages: python -m tests.benchmarks.features.console [WORDS]

For PostgreSQL, `source .ci/services` and set AGENTSITE_TEST_ON_POSTGRESQL=1.
"""

import os

import django


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.benchmarks.features import console_catalog, console_people, console_work
    from tests.benchmarks.features.console_site import new_site

    with new_site() as site:
        for part in [console_work, console_catalog, console_people]:
            part.time_rows(site)


if __name__ == "__main__":
    main()
