"""Whose live chats a change to a model would move to another model, or leave with none."""

from copy import copy

from django.utils.crypto import salted_hmac

from audit.lib.text import to_json
from chat.providers import selection
from tools_admin.models import Agent, LanguageModel


def agents_moved_by(row: LanguageModel) -> dict[str, selection.Choice]:
    """`row` is not saved yet. Each agent's name comes with what would then answer for it."""
    before = list(LanguageModel.objects.all())
    after = [row if one.pk == row.pk else copy(one) for one in before] + ([] if row.pk else [row])
    for one in after:
        if row.is_default and one is not row:
            one.is_default = False
    moved = {}
    for agent in Agent.objects.filter(enabled=True).select_related("published").order_by("name"):
        definition = agent.live.definition
        for name in [definition.model, *filter(None, [definition.fallback])]:
            old, new = selection.among(before, name), selection.among(after, name)
            if (old.home, old.identity) != (new.home, new.identity):
                moved[agent.name] = new
    return moved


def proof_of_test(row: LanguageModel) -> str:
    """Stands for these very settings, without giving away the key."""
    tested = to_json([row.preset, row.base_url, row.model, row.options, row.read_key()])
    return salted_hmac("model tested", tested, algorithm="sha256").hexdigest()
