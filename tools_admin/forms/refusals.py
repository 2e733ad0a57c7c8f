"""Showing the catalog's refusals in a form.

They begin with a place in the catalog file, such as "auth.token_url: ", which no form shows.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django import forms

from tools_admin.exceptions import COMPLAINTS, CatalogError

# A form's fields, each by its place in the file.
Places = Mapping[str, forms.BoundField]


def by_name(form: forms.BaseForm) -> dict[str, forms.BoundField]:
    return {field.name: field for field in form.visible_fields()}


def short_label(field: forms.BoundField) -> str:
    """Without the advice that follows, as in "Path, such as /orders"."""
    return re.split("[,:]", str(field.label))[0]


def located(reason: str, places: Places) -> tuple[forms.BoundField | None, str]:
    """The field that a reason is about, if there is one, and what is wrong with it."""
    place, colon, problem = reason.partition(": ")
    known = [one for one in places if f"{place}.".startswith(f"{one}.")]
    if not (colon and known):
        # Those about a request name their arguments, which is how a form knows them too.
        return None, problem if re.fullmatch(r"request(\.headers|\.names)?", place) else reason
    field = places[longest := max(known, key=len)]
    if problem == COMPLAINTS["missing"]:
        problem = str(field.field.error_messages["required"])
    # It may name another key too. One of a single word reads well as it is.
    problem = re.sub(
        r"\b[a-z]+_[a-z_]+\b",
        lambda key: f"“{short_label(places[key[0]])}”" if key[0] in places else key[0],
        problem,
    )
    inside = place[len(longest) + 1 :]  # Such as a header's name, or a line's index.
    return field, f"{inside}: {problem}" if inside and not inside.isdecimal() else problem


def mark_field(reason: str, places: Places) -> str:
    """Make the reason an error of its field. Return it if it is about none."""
    field, problem = located(reason, places)
    if field is None:
        return problem
    field.form.add_error(field.name, problem)
    return ""


def labelled(reason: str, places: Places) -> str:
    """For showing away from the field."""
    field, problem = located(reason, places)
    return problem if field is None else f"{short_label(field)}: {problem}"


@contextmanager
def as_field_error() -> Iterator[None]:
    """For one field's `clean` method."""
    try:
        yield
    except CatalogError as error:
        raise forms.ValidationError(str(error).partition(": ")[2]) from None
