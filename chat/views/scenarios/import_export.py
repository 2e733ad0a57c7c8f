"""Uploading and downloading scenario files, and downloading examples for fine-tuning."""

import io
import zipfile
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from audit import log
from audit.lib.text import storable
from audit.views import attachment
from chat.models import Conversation, Turn
from chat.scenarios.formats import scenario_file, training, unquoted_values
from chat.views.scenarios.edit import chosen
from tools_admin.access import controls
from tools_admin.exceptions import CatalogError
from tools_admin.files import reader


@require_POST
def upload(request: Any) -> HttpResponse:
    controls.require(request.user, "change_scenario", app="chat")
    try:
        if not (file := request.FILES.get("file")):
            raise CatalogError(_("Choose a file."))
        is_json = file.name.lower().endswith(".json")
        written = file.read(reader.MAX_BYTES + 1)
        content = reader.parse(written, as_json=is_json, meant=unquoted_values.meant)
        count = scenario_file.import_content(request.user, content, file.name)
        messages.success(request, _("Scenarios imported: %d.") % count)
    except CatalogError as error:
        messages.error(request, str(error))
    except ValueError as error:
        messages.error(request, _("This cannot be read as YAML or JSON: %s.") % str(error))
    return redirect("scenarios")


def download(request: Any) -> HttpResponse:
    content = scenario_file.as_yaml(chosen(request.GET))
    return attachment(content, "scenarios.yaml", "application/yaml; charset=utf-8")


@require_POST
def download_training(request: Any) -> HttpResponse:
    conversations = Conversation.objects.filter(for_training=True)
    if agent := storable(request.GET.get("agent", "")):
        conversations = conversations.filter(agent__name=agent)
    examples = training.export(request.user, chosen(request.GET), conversations)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, lines in examples.items():
            archive.writestr(name, "".join(lines))
    return attachment(content.getvalue(), "training.zip", "application/zip")


def for_training(request: Any, turn: int) -> HttpResponse:
    """Show or set, from a turn's trace, whether its conversation is used for fine-tuning."""
    controls.require(request.user, "change_scenario", app="chat")
    of_turn = Turn.objects.filter(pk=turn).values("conversation")
    found = Conversation.objects.filter(pk__in=of_turn, is_deleted=False)
    if (conversation := found.first()) and request.method == "POST":
        conversation.for_training = is_chosen = request.POST.get("chosen") == "yes"
        status = "on" if is_chosen else "off"
        with transaction.atomic():  # The conversation is locked before the log, as everywhere.
            found.update(for_training=is_chosen)
            log.record("training.chosen", request.user, str(conversation.pk), status=status)
    return render(
        request, "scenarios/for_training.html", {"conversation": conversation, "turn": turn}
    )
