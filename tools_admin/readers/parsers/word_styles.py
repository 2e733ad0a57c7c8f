"""What Word works out as it draws: which paragraphs are headings, and the numbers of items."""

import re
from collections.abc import Iterator
from typing import Any

from docx.oxml.ns import nsmap, qn

ROMAN = {
    **{"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40},
    **{"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1},
}
ALPHABETS = {"letter": "abcdefghijklmnopqrstuvwxyz", "russian": "абвгдежзиклмнопрстуфхцчшщыэюя"}
LEVELS = 9
VALUE = qn("w:val")
NAMESPACES = {"w": nsmap["w"]}


def setting(element: Any, path: str, if_bare: str = "") -> str | None:
    """The value of the element at the path, or None if there is none."""
    found = None if element is None else element.find(path, NAMESPACES)
    return None if found is None else found.get(VALUE, if_bare)


def by_id(roots: list[Any], tag: str, key: str) -> dict[str | None, Any]:
    return {one.get(qn(key)): one for root in roots for one in root.iterchildren(qn(tag))}


class Styles:
    def __init__(self, roots: list[Any]) -> None:
        self.styles = by_id(roots, "w:style", "w:styleId")

    def chain(self, paragraph: Any) -> Iterator[Any]:
        """The paragraph, its style, and those that this is based on."""
        yield paragraph
        name, seen = setting(paragraph, "w:pPr/w:pStyle"), set()
        while name in self.styles and name not in seen:
            seen.add(name)
            yield self.styles[name]
            name = setting(self.styles[name], "w:basedOn")

    def inherited(self, paragraph: Any, path: str) -> str | None:
        values = (setting(one, path) for one in self.chain(paragraph))
        return next((value for value in values if value is not None), None)

    def heading_level(self, paragraph: Any) -> int | None:
        """0 for the title. Word stores these names in English, whatever its language."""
        for one in self.chain(paragraph):
            name = (setting(one, "w:name") or "").lower()
            if level := setting(one, "w:pPr/w:outlineLvl"):
                return int(level) + 1 if int(level) < LEVELS else None
            if match := re.fullmatch(r"title|heading (\d)", name):
                return int(match[1] or 0)
        return None


class Numbering:
    """Counts as Word does, so that "clause 4.2" is the same clause in the text."""

    def __init__(self, roots: list[Any], styles: Styles) -> None:
        self.styles = styles
        self.lists = by_id(roots, "w:num", "w:numId")
        self.designs = by_id(roots, "w:abstractNum", "w:abstractNumId")
        self.counts: dict[str | None, dict[int, int]] = {}
        self.started: set[tuple[str | None, int]] = set()

    def next_marker(self, paragraph: Any) -> tuple[int, str]:
        """The depth and the marker of a list's item, which is counted. Otherwise no marker."""
        name = self.styles.inherited(paragraph, "w:pPr/w:numPr/w:numId")
        if name not in self.lists:
            return 0, ""
        depth = min(int(self.styles.inherited(paragraph, "w:pPr/w:numPr/w:ilvl") or 0), LEVELS)
        instance = self.lists[name]
        level = self.level(instance, depth)
        counts = self.counts.setdefault(setting(instance, "w:abstractNumId"), {})
        restart = setting(instance, f"w:lvlOverride[@w:ilvl='{depth}']/w:startOverride")
        if restart and (name, depth) not in self.started:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else first_number(level)
        self.started.add((name, depth))
        for deeper in range(depth + 1, LEVELS):
            counts.pop(deeper, None)
        if setting(level, "w:numFmt") in (None, "bullet"):
            return depth, "-"

        def number(match: re.Match[str]) -> str:
            at = int(match[1]) - 1
            its = self.level(instance, at)
            style = "" if setting(level, "w:isLgl") is not None else setting(its, "w:numFmt")
            return spelled(counts.setdefault(at, first_number(its)), style or "")

        return depth, re.sub(r"%(\d)", number, setting(level, "w:lvlText") or "")

    def level(self, instance: Any, depth: int) -> Any:
        design = self.designs.get(setting(instance, "w:abstractNumId"))
        if link := setting(design, "w:numStyleLink"):
            linked = (one for one in self.designs.values() if setting(one, "w:styleLink") == link)
            design = next(linked, None)
        path = f"w:lvl[@w:ilvl='{depth}']"
        own = instance.find(f"w:lvlOverride/{path}", NAMESPACES)
        return design.find(path, NAMESPACES) if own is None and design is not None else own


def first_number(level: Any) -> int:
    return int(setting(level, "w:start") or 0)


def spelled(number: int, style: str) -> str:
    """In a style such as "upperRoman" or "lowerLetter"."""
    style, text = style.lower(), ""
    alphabet = next((letters for name, letters in ALPHABETS.items() if name in style), None)
    if not 0 < number < 4000 or not (alphabet or "roman" in style):
        return f"{number:02}" if style == "decimalzero" else str(number)
    if alphabet:
        repeats, at = divmod(number - 1, len(alphabet))
        text = alphabet[at] * (repeats + 1)
    else:
        for letters, worth in ROMAN.items():
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if "upper" in style else text
