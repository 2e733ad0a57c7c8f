"""Fresh facts for an approver, from the read that an admin attached to the tool."""

from django.utils.translation import gettext as _

from chat.calls import call_state, files, results
from chat.engine import turn_state
from chat.exceptions import Invalid
from chat.models import Call
from tools_admin import execute
from tools_admin.access import requests
from tools_admin.definitions import arguments, checks
from tools_admin.exceptions import CatalogError
from tools_admin.models import Tool, User


def fetch(actor: User, call: Call) -> execute.Result:
    """It runs as the user who asked, so it shows their data and nobody else's."""
    attached = Tool.objects.filter(enabled=True, previews=call.tool_id)
    if not (call.version and (preview := attached.select_related("published__source").first())):
        raise Invalid(_("This tool has no preview."))
    version, definition = preview.live, preview.live.definition
    try:  # Either tool may have been changed since one was attached to the other.
        checks.check_preview(call.version.definition, definition)
        wanted = definition.offered_parameters["properties"]
        known = call.arguments | call.version.definition.fixed
        given = {name: value for name, value in known.items() if name in wanted}
        request = requests.checked(version, call.user, given, files.known_to(call, definition))
        values = files.with_bytes(call, definition, request.values, request.files)
    except arguments.BadArguments as error:
        raise Invalid(error.translated) from None
    except (CatalogError, files.NotSendable) as error:
        raise Invalid(str(error)) from None

    result = execute.run_within_timeout(version, call.user, values)
    with turn_state.locked_call(call) as locked:
        facts = {"preview": definition.name, **results.for_the_log(result)}
        call_state.record("approval.previewed", actor, locked, **facts)
    if result.is_not_connected:
        why = _("There is no preview, because %(user)s has no account connected at %(source)s.")
        raise Invalid(why % {"user": call.user, "source": version.source})
    return result
