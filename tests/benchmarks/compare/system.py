"""The simulated system behind a catalog. Each request has a fresh one.

A table's first column is its key, and an argument of that name must be a key that is there.
A tool says what it does:

    lists: TABLE    the rows that agree with its arguments. `query` searches their words, and those
                    in the hidden column `also`. `shows` names the columns, if not all of them.
    updates: TABLE  writes its arguments, and `sets`, to the row whose key it is given
    adds: TABLE     makes a row of its arguments
"""

import re
import threading
from copy import deepcopy
from typing import Any

from tests.benchmarks.compare.cases import Catalog

Row = dict[str, Any]
# Words that begin alike for so many letters match, which does for endings in both languages.
STEM_LENGTH = 4


class System:
    def __init__(self, catalog: Catalog) -> None:
        self.tools = {tool["name"]: tool for tool in catalog.tools}
        self.tables = deepcopy(catalog.tables)
        self.keys = {name: next(iter(rows[0])) for name, rows in self.tables.items()}
        self.lock = threading.Lock()
        # All that reached it.
        self.ledger: list[Row] = []

    def call(self, name: str, arguments: Row) -> tuple[bool, Any]:
        """Whether it was carried out, and the result."""
        with self.lock:
            error = self.unknown_key_in(arguments)
            result = {"error": error} if error else self.carry_out(self.tools[name], arguments)
            entry = {"tool": name, "arguments": arguments, "ok": not error, "result": result}
            self.ledger.append(deepcopy(entry))
        return not error, result

    def unknown_key_in(self, arguments: Row) -> str:
        for table, key in self.keys.items():
            if key in arguments and not agreeing(self.tables[table], {key: arguments[key]}):
                return f"Not found: {key} {arguments[key]}"
        return ""

    def carry_out(self, tool: Row, arguments: Row) -> Any:
        if table := tool.get("lists"):
            rows = found(agreeing(self.tables[table], arguments), arguments.get("query", ""))
            rows = [shown(row, tool.get("shows")) for row in rows]
            return rows[0] if rows and self.keys[table] in arguments else {table: rows}
        if table := tool.get("updates"):
            key = self.keys[table]
            [row] = agreeing(self.tables[table], {key: arguments[key]})
            row |= arguments | tool.get("sets", {})
            return shown(row)
        if table := tool.get("adds"):
            key, rows = self.keys[table], self.tables[table]
            rows.append({key: following(rows[-1][key]), **arguments, **tool.get("sets", {})})
            return shown(rows[-1])
        return {"ok": True}


def agreeing(rows: list[Row], arguments: Row) -> list[Row]:
    return [
        row
        for row in rows
        if all(row[name] == value for name, value in arguments.items() if name in row)
    ]


def found(rows: list[Row], query: str) -> list[Row]:
    """Those that have the most of its words."""
    if not (wanted := stems_in(query)):
        return rows
    scores = [len(wanted & stems_in(str(list(row.values())))) for row in rows]
    return [row for row, score in zip(rows, scores, strict=True) if score == max(scores) > 0]


def stems_in(text: str) -> set[str]:
    words = re.findall(r"\w+", text.casefold().replace("ё", "е"))
    return {word[:STEM_LENGTH] for word in words}


def shown(row: Row, columns: list[str] | None = None) -> Row:
    return {name: row[name] for name in columns or row if name in row and name != "also"}


def following(key: int | str) -> int | str:
    return key + 1 if isinstance(key, int) else re.sub(r"\d+", lambda n: str(int(n[0]) + 1), key)
