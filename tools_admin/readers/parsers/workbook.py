"""XLSX: every sheet as a table of the values that people see."""

from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL

from tools_admin.readers import formats, limits
from tools_admin.readers.parsers.cell_values import shown
from tools_admin.readers.parsers.outline import Outline, one_line
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read

# Gaps are cheap to pass over, but not free. One cell in a sheet's far corner is well within this.
MAX_PLACES = 40 * limits.MAX_CELLS


def parse(content: bytes) -> Read:
    outline, book = Outline(), Book(content)
    for sheet in book.values.worksheets:
        hidden = "" if sheet.sheet_state == "visible" else " (hidden)"
        outline.headings = {1: one_line(sheet.title) + hidden}
        outline.table(book.rows(sheet))
        outline.end_section()
    return outline.result(formats.XLSX, has_pictures=b"xl/media/" in content)


def rows_of(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Many programs state a wrong size.
    return sheet.iter_rows()


class Book:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.values = self.opened(data_only=True)
        self.places = 0

    def opened(self, *, data_only: bool) -> Any:
        file = BytesIO(self.content)
        return load_workbook(file, read_only=True, data_only=data_only, keep_links=False)

    @cached_property
    def formulas(self) -> Any:
        return self.opened(data_only=False)

    def rows(self, sheet: Any) -> Iterator[list[tuple[int, str]]]:
        """A formula whose result was never saved looks empty, so empty cells are looked up."""
        formula_rows, passed = None, 0
        for number, row in enumerate(rows_of(sheet), 1):
            self.places += len(row) + 1
            if self.places > MAX_PLACES:
                raise Unreadable("cells", limit=limits.MAX_CELLS)
            cells = [(at, cell) for at, cell in enumerate(row) if cell is not EMPTY_CELL]
            texts = [(at, shown(cell.value, cell.number_format or "General")) for at, cell in cells]
            if empty := [at for at, cell in cells if cell.value is None and cell.data_type == "n"]:
                formula_rows = formula_rows or rows_of(self.formulas[sheet.title])
                formulas = next(islice(formula_rows, number - passed - 1, None))
                passed = number
                texts += [(at, uncalculated(formulas[at].value)) for at in empty]
            yield texts


def uncalculated(formula: Any) -> str:
    text = getattr(formula, "text", formula)  # An array formula is an object.
    return f"{text} (not calculated)" if isinstance(text, str) else ""
