"""The requests and their labels: ours, from `requests/`, and a sample of BFCL's.

A file of ours has an agent's `instructions`, the `tables` and `tools` of a simulated system (see
`system`), and `requests`. A request has what the user would `say`, its `kind`, and its labels:

    changes      the calls that must be carried out, with scenarios' operators; no other may be
    answer_has   what the answer must hold; a list within it gives ways to write one fact
    reads        one way to the facts and ids. It shows that they can be had, and is not demanded.

BFCL is the Berkeley Function Calling Leaderboard (Apache-2.0,
https://github.com/ShishirPatil/gorilla).
"""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from chat.scenarios.formats import bfcl
from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import digest

REQUESTS = Path(__file__).parent.parent / "requests"
KINDS = ["one step", "no call", "missing value", "instruction", "chained"]
BFCL_PARTS = ["simple_python", "live_simple", "multiple", "parallel", "irrelevance"]

Call = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Catalog:
    name: str
    instructions: str = ""
    tools: list[dict[str, Any]] = field(default_factory=list)
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    catalog: Catalog
    say: str
    kind: str = "one step"
    reads: list[Call] = field(default_factory=list)
    changes: list[Call] = field(default_factory=list)
    answer_has: list[list[str]] = field(default_factory=list)

    @property
    def is_bfcl(self) -> bool:
        """Then only the first calls count, and the model is not asked for an answer after them."""
        return self.kind in BFCL_PARTS

    @property
    def language(self) -> str:
        return "ru" if re.search("[а-я]", self.say) and not self.is_bfcl else "en"

    @property
    def key(self) -> str:
        """It covers no label, so a corrected label scores the results that there are."""
        tools = [tool | {"claimed_by": None} for tool in self.catalog.tools]
        return digest([self.catalog.instructions, tools, self.catalog.tables, self.say])[:16]


def of_set(name: str) -> list[Case]:
    return [case for path in sorted(REQUESTS.glob(f"{name}-*.yaml")) for case in in_file(path)]


def in_file(path: Path) -> list[Case]:
    data = YAML(typ="safe").load(path)
    tools = list(map(with_parameters, data["tools"]))
    catalog = Catalog(path.stem, data["instructions"], tools, data["tables"])
    return [
        Case(
            catalog,
            one["say"],
            one.get("kind", "one step"),
            [pair for call in one.get("reads", []) for pair in call.items()],
            [pair for call in one.get("changes", []) for pair in call.items()],
            [fact if isinstance(fact, list) else [fact] for fact in one.get("answer_has", [])],
        )
        for one in data["requests"]
    ]


def with_parameters(tool: dict[str, Any]) -> dict[str, Any]:
    required, optional = tool.get("takes", {}), tool.get("may_take", {})
    schema = {"type": "object", "properties": required | optional, "required": list(required)}
    return tool | {"parameters": schema}


def of_bfcl(folder: Path, each: int, seed: int) -> list[Case]:
    """So many of each part. A larger sample begins with the smaller one of the same seed."""
    found = []
    for part in BFCL_PARTS:
        scenarios = bfcl.read(folder / f"BFCL_v4_{part}.json", None)["scenarios"]
        random.Random(seed).shuffle(scenarios)
        for one in scenarios[:each]:
            tools = [
                tool | {"effect": "read", "parameters": with_valid_defaults(tool["parameters"])}
                for tool in one["tools"]
            ]
            calls = [(call["tool"], call["arguments"]) for call in one["expect"]]
            catalog = Catalog(one["name"], one["instructions"], tools)
            found.append(Case(catalog, one["say"], part, changes=calls))
    return found


def with_valid_defaults(part: Any) -> Any:
    """Some of BFCL's break their own schema, which a catalog refuses. Neither way gets those."""
    if not isinstance(part, dict):
        return part
    part = schemas.map_parts(part, with_valid_defaults)
    if "default" in part and schemas.violations(part, part["default"]):
        del part["default"]
    return part
