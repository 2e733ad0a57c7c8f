"""The base class of the site's commands, and their progress bar."""

from typing import Any

from django.core.management import BaseCommand
from tqdm import tqdm

from agentsite.server import startup
from audit import sealer
from audit.lib.text import without_control_codes


class SiteCommand(BaseCommand):
    """Sets the site up first, and leaves every failure for `cli.main` to report in one line."""

    checks_keys = True
    requires_system_checks = []
    suppressed_base_arguments = {"--version", "--verbosity", "--settings", "--pythonpath"}
    suppressed_base_arguments |= {"--no-color", "--force-color"}

    def run_from_argv(self, argv: list[str]) -> None:
        # `cli.main` has seen this option, which a subcommand's parser would not know.
        arguments = [one for one in argv[2:] if one != "--traceback"]
        options = vars(self.create_parser(argv[0], argv[1]).parse_args(arguments))
        self.prepare()
        self.execute(**options)
        sealer.seal()  # No server may be running to do it.

    def prepare(self) -> None:
        startup.prepare(check_keys=self.checks_keys)

    def handle(self, *args: Any, **options: Any) -> None:
        """Run the subcommand NAME, which is the method `do_NAME`."""
        getattr(self, f"do_{options['action']}")(options)

    def say(self, *lines: Any) -> None:
        for line in lines:
            self.stdout.write(without_control_codes(str(line)) or "\n")
        self.stdout.flush()


def progress_bar(unit: str, total: int | None = None) -> Any:
    """A progress bar on stderr, shown only if that is a terminal."""
    return tqdm(total=total, unit=f" {unit}", unit_scale=True, leave=False, disable=None)
