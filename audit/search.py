"""Narrowing the log down, for the page and for the command."""

import re
from datetime import datetime, time
from functools import cached_property
from uuid import UUID

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit import clients, labels, sealer
from audit.models import Event

STATUSES = {key: label for key, label in labels.STATUSES.items() if key not in {"on", "off"}}
SEARCHED_AT_ONCE = 20_000
# A call's id. In an MCP call's later rounds, a number follows it.
IDEMPOTENCY_KEY = re.compile(r"([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})(?:-\d+)?", re.I)


def with_text(text: str) -> Q:
    return Q(payload__body__icontains=text) | Q(kind__icontains=text) | Q(subject__icontains=text)


class Search(forms.Form):
    text = forms.CharField(label=_("Text or idempotency key"), required=False)
    user = forms.CharField(label=_("User"), required=False)
    tool = forms.CharField(label=_("Tool"), required=False)
    status = forms.ChoiceField(label=_("Status"), required=False, choices={"": "", **STATUSES})
    origin = forms.ChoiceField(
        label=_("Calls from"),
        required=False,
        choices={"": "", "chat": _("Chat"), "gateway": _("Gateway")},
    )
    since = forms.DateField(
        label=_("From"), required=False, widget=forms.DateInput({"type": "date"})
    )
    until = forms.DateField(label=_("To"), required=False, widget=forms.DateInput({"type": "date"}))
    conversation = forms.UUIDField(
        label=_("Conversation"), required=False, widget=forms.HiddenInput
    )
    before = forms.IntegerField(required=False, widget=forms.HiddenInput)

    @cached_property
    def call(self) -> UUID | None:
        """The call whose idempotency key is the text, which no event's details need hold."""
        key = IDEMPOTENCY_KEY.fullmatch(self.cleaned_data["text"])
        return UUID(key[1]) if key and Event.objects.filter(call=UUID(key[1])).exists() else None

    def events(self, but: str = "") -> QuerySet[Event]:
        """Nothing if the form is invalid: a filter that is silently ignored would mislead."""
        if not self.is_valid():
            return Event.objects.none()
        zone = timezone.get_current_timezone()
        conditions = {
            "text": lambda text: Q(call=self.call) if self.call else with_text(text),
            "user": lambda name: Q(actor=name) | Q(user=name) | Q(subject=name, call=None),
            "tool": lambda name: Q(subject=name),
            "status": lambda status: Q(status=status),
            "origin": {"chat": clients.OF_THE_CHAT, "gateway": clients.OF_THE_GATEWAY}.__getitem__,
            "since": lambda day: Q(at__gte=datetime.combine(day, time.min, zone)),
            "until": lambda day: Q(at__lte=datetime.combine(day, time.max, zone)),
            "conversation": lambda key: Q(conversation=key),
            "before": lambda number: Q(number__lt=number),
        }
        chosen = self.cleaned_data.items()
        return sealer.sealed().filter(
            *(conditions[name](value) for name, value in chosen if value and name != but)
        )

    def stretch(self) -> tuple[QuerySet[Event], Event | None]:
        """Text has no index, so a page looks for it only so far back. Also return how far."""
        if not (self.is_valid() and self.cleaned_data["text"]) or self.call:
            return self.events(), None
        numbers = self.events(but="text").order_by("-number").values_list("number", flat=True)
        if not (last := numbers[SEARCHED_AT_ONCE - 1 : SEARCHED_AT_ONCE].first()):
            return self.events(), None
        return self.events().filter(number__gte=last), Event.objects.get(number=last)
