"""Time what users and outside agents do: python -m tests.benchmarks.features.talk [WORDS]

For PostgreSQL, `source .ci/services` and set AGENTSITE_TEST_ON_POSTGRESQL=1.
"""

import os

import django


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.benchmarks.features import talk_browser, talk_gateway, talk_reading, talk_turns
    from tests.benchmarks.features.talk_ways import running_shop

    with running_shop() as shop:
        for part in [talk_reading, talk_turns, talk_gateway, talk_browser]:
            part.measure_all(shop)


if __name__ == "__main__":
    main()
