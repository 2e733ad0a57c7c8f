"""“Try it”: a read really runs. Anything else only shows what would be sent."""

import time
from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext as _

from audit import log
from audit.lib.text import storable, to_json
from audit.views import console_page
from tools_admin import execute
from tools_admin.access import requests, rights, runs_as
from tools_admin.definitions import arguments
from tools_admin.exceptions import CatalogError, NotConnected, TryAgain
from tools_admin.forms import argument_fields
from tools_admin.models import Tool, ToolVersion, User
from tools_admin.sources.personal import store
from tools_admin.views.editor import opened


def page(request: Any, pk: int) -> HttpResponse:
    tool = opened(request, "tool", pk)
    is_admin = request.user.has_perm("tools_admin.grant")
    # A draft may hold an administrator's changes that nobody has been granted yet.
    version = tool.working if is_admin else tool.live
    definition = version.definition
    typed = {
        one.name: request.POST.get(one.key, "") for one in argument_fields.fields(definition, {})
    }
    context: dict[str, Any] = {
        "target": tool,
        "kind": "tool",
        "version": version,
        "is_admin": is_admin,
    }
    context["fields"] = list(argument_fields.fields(definition, typed))
    if request.method == "POST":
        try:
            user = as_whom(request.user, request.POST.get("user", "").strip() if is_admin else "")
            given = argument_fields.typed_in(definition, {}, request.POST)
            context |= attempt(request.user, user, tool, version, given)
        except arguments.BadArguments as error:
            context["alert"] = error.translated
        except (CatalogError, TryAgain) as error:
            context["alert"] = str(error)
        except NotConnected:
            context["to_connect"] = version.source
    return console_page(request, "catalog/try.html", tool.heading, **context)


def as_whom(actor: User, name: str) -> User:
    if user := User.objects.filter(username=storable(name) or actor.username).first():
        return user
    raise CatalogError(_("There is no user called %s.") % name)


def attempt(
    actor: User, user: User, tool: Tool, version: ToolVersion, given: dict[str, Any]
) -> dict[str, Any]:
    definition = version.definition
    request = requests.checked(version, user, arguments.parse(to_json(given)))
    shown: dict[str, Any] = {"sent": execute.describe(version, request.values)}
    shown["runs_as"] = runs_as.in_words(version.source, user)
    if not definition.is_read:
        return shown
    if request.arguments.keys() & definition.file_arguments:
        said = _("It was not run: files come from a conversation, so try this in a chat.")
        return shown | {"alert": said}
    if user != actor and store.is_personal(version.source):
        raise CatalogError(_("This would use their own credential. Try it as yourself."))
    if not actor.has_perm("tools_admin.grant"):
        check_could_call(actor, tool, version)
    if store.must_connect(version.source, user):
        raise NotConnected
    began = time.monotonic()
    result = execute.run_within_timeout(version, user, request.values)
    facts: dict[str, Any] = {
        "version": version.number,
        "arguments": request.arguments,
        "bound": request.bound,
    }
    facts |= {"result": result.value} if result.status == "done" else {"error": result.error}
    if definition.sensitive:  # The result may well echo them.
        facts = {"version": version.number}
    facts |= runs_as.for_the_log(version.source)
    log.record("tool.tried", actor, tool.name, facts, status=result.status, user=user.username)
    return shown | {"result": result, "seconds": time.monotonic() - began}


def check_could_call(actor: User, tool: Tool, version: ToolVersion) -> None:
    """Rewording a tool is no right to the data behind it."""
    own = rights.granted_tools(actor).filter(pk=tool.pk)
    if not own.exists() or version.definition.rules:
        raise CatalogError(
            _("Only an administrator can run a tool that you lack, or one with rules.")
        )
