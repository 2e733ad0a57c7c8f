from typing import Any

from django.core.management import BaseCommand

from agentsite import install
from audit.text import without_control_codes


class SiteCommand(BaseCommand):
    """Sets the site up first, and leaves every failure for `cli.main` to report in one line."""

    checks_keys = True
    requires_system_checks = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath"}
    suppressed_base_arguments |= {"--no-color", "--force-color"}

    def run_from_argv(self, argv: list[str]) -> None:
        options = vars(self.create_parser(argv[0], argv[1]).parse_args(argv[2:]))
        install.prepare(check_keys=self.checks_keys)
        self.execute(**options)

    def say(self, *lines: Any) -> None:
        for line in lines:
            self.stdout.write(without_control_codes(str(line)) or "\n")
        self.stdout.flush()
