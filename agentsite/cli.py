"""The `agentsite` command, which `manage.py` also is."""

import atexit
import gc
import os
import sys

import django
from django.core.exceptions import ValidationError
from django.core.management import execute_from_command_line, get_commands
from django.db import OperationalError, connections

OVERVIEW = """\
usage: agentsite COMMAND [--help]

  serve       Run the site
  worker      Run a Celery worker (with REDIS_URL)
  adduser     Create or update a user
  catalog     Import, export or lint the catalog; rename or remove things in it
  openapi     Make tools from an API document
  mcp         Read an MCP server's tools
  documents   Load, list or remove the documents that a source searches
  scenarios   Import, run or export scenarios
  ask         Have one turn in the terminal
  builtin     Serve the built-in model by itself
  audit       Verify, export or erase from the audit log
  backup      Write the database, the keys and stored files to a file
  restore     Make a site from such a file
  rotatekeys  Change the key that signs who is calling
  messengers  Set up or check Slack and Telegram
  translation Start or update a language's file

Django's own commands work too: `agentsite help` lists them."""


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentsite.settings")
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"]):
        return print(OVERVIEW)
    if arguments[0] in {"version", "--version"}:
        from importlib import metadata

        return print(metadata.version("django-agentsite"))
    if arguments[0] in {"createsuperuser", "changepassword"}:
        sys.exit("That would bypass the audit log; use `agentsite adduser` instead.")
    try:
        set_up()
        if arguments[0] not in [*get_commands(), "help"]:
            sys.exit(f"There is no command called {arguments[0]}; see `agentsite --help`.")
        execute_from_command_line(["agentsite", *arguments])
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # The reader, such as `head`, has all it wants.
        os._exit(141)
    except Exception as error:
        if "--traceback" in arguments:
            raise
        sys.exit(in_one_line(error))


def set_up() -> None:
    """Load Django without searching its modules for garbage, now or at exit: that is slow."""
    gc.disable()
    django.setup()
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    atexit.register(gc.freeze)
    atexit.register(connections.close_all)


def in_one_line(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return " ".join(error.messages)
    text = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, OperationalError):
        return f"The database cannot be used: {text}"
    return text.removeprefix("Error: ")
