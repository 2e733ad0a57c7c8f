"""Laying out bars and lines in percentages, so that a chart stretches while its text does not."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from math import floor, log10
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext as _

from chat.dashboard import formatting

MOST_TICKS = 4
DATES_SHOWN = 4


@dataclass
class Point:
    """One day. `values` are drawn, one for each series. `cells` say the same in words."""

    day: date
    values: list[float]
    cells: list[str]
    is_incomplete: bool = False


@dataclass
class Axis:
    label: Callable[[float], str] = formatting.number
    # Ticks are round numbers of this, and never closer together than `finest`.
    unit: float = 1
    finest: float = 1

    def ticks(self, highest: float) -> list[float]:
        least = max(highest / MOST_TICKS, self.finest) / self.unit
        power = 10 ** floor(log10(least))
        step = next(power * n for n in [1, 2, 5, 10] if power * n >= least) * self.unit
        return [step * n for n in range(MOST_TICKS + 1) if n < 2 or step * (n - 1) < highest]


def position(fraction: float) -> str:
    """A fraction as a CSS percentage. A template would give a number a localised comma."""
    return f"{100 * fraction:.2f}%"


def short_date(day: date) -> str:
    # Translators: a day and a short month, in the letters of Django's date filter.
    return date_format(day, _("M j"))


def frame(points: list[Point], axis: Axis, highest: float) -> tuple[dict[str, Any], float]:
    """The ticks, dates and columns that bars and lines share, and the top value of the axis."""
    ticks, count = axis.ticks(highest), len(points)
    columns = [
        {
            "point": point,
            "date": short_date(point.day),
            "left": position(index / count),
            # Its values are shown on the side that does not hide it.
            "side": "on-right" if index < count / 2 else "on-left",
            "middle": position((index + 0.5) / count),
        }
        for index, point in enumerate(points)
    ]
    return {
        "ticks": [(position(1 - tick / ticks[-1]), axis.label(tick)) for tick in ticks],
        "dates": columns[:: -max(1, (count - 1) // (DATES_SHOWN - 1))],
        "columns": columns,
        "column_width": position(1 / count),
    }, ticks[-1]


def bars(points: list[Point], series: list[str], axis: Axis) -> dict[str, Any]:
    """Lay out stacked bars, with the first series at the bottom."""
    plot, top = frame(points, axis, max(sum(point.values) for point in points))
    plot |= {"bars": [], "bar_width": position(0.72 / len(points))}
    for index, point in enumerate(points):
        left, reached = position((index + 0.14) / len(points)), 0.0
        for colour, value in zip(series, point.values, strict=True):
            reached += value
            if value:
                upper_edge, height = position(1 - reached / top), position(value / top)
                plot["bars"].append((colour, left, upper_edge, height))
    return plot


def line(points: list[Point], axis: Axis, highest: float) -> dict[str, Any]:
    """Lay out a line. It breaks at a day with no value, which is not the same as zero."""
    plot, top = frame(points, axis, highest)
    dots = [
        (column["middle"], position(1 - point.values[0] / top)) if point.values else None
        for column, point in zip(plot["columns"], points, strict=True)
    ]
    strokes = [(*start, *end) for start, end in pairwise(dots) if start and end]
    return plot | {"dots": list(filter(None, dots)), "strokes": strokes}
