"""The little of CSS that changes what words say: it can raise, lower, strike, hide or number them.

Only a rule for one tag, class or id is followed. Where any other rule might show an element, as
for an open tab or a wide screen, the element counts as shown.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dume.intake.readers.looks import Look, Shift

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_UP_TO_BRACE = re.compile(r"([^{}]*+)([{}]|\Z)")
_DECLARATION = re.compile(
    r"(?:^|;)\s*+(display|visibility|vertical-align|text-decoration(?:-line)?|position|top"
    r"|list-style(?:-type)?)\s*+:([^;]{0,80}+)",
    re.IGNORECASE,
)
_SIMPLE = re.compile(r"[\w-]*+(?:[.#](?:[\w-]|\\.)++)?")
_NAME = re.compile(r"(?:^|[.#])(?:[\w-]|\\.)++")
_COMBINATOR = re.compile(r"[\s>+~]")
_HIDING = {"display": ("none",), "visibility": ("hidden", "collapse")}
_OFFSET = re.compile(r"(-?)0?\.[2-6]\d*em")
_INLINE = 1000


class _Declared(NamedTuple):
    """The greatest wins."""

    is_important: bool
    weight: int
    order: int
    value: str
    selector: str


class Stylesheet:
    def __init__(self) -> None:
        self.rules: dict[str, dict[str, _Declared]] = {}  # by selector and property
        self.revealed: set[str] = set()  # tags, classes and ids that a rule may show
        self._count = 0

    def add(self, css: str) -> None:
        opened: list[str] = []
        for text, brace in _UP_TO_BRACE.findall(_COMMENT.sub("", css)):
            if brace == "{":
                opened.append(text.rpartition(";")[2])
            elif opened:
                selectors = opened.pop()
                if declared := _declarations(text):
                    for selector in selectors.split(","):
                        self._add_rule(selector.strip(), declared, is_nested=bool(opened))

    def _add_rule(self, selector: str, declared: dict[str, str], *, is_nested: bool) -> None:
        if is_nested or not _SIMPLE.fullmatch(selector):
            if any(name in _HIDING and not _hides(name, declared[name]) for name in declared):
                subject = _COMBINATOR.split(selector)[-1]
                self.revealed.update(name.replace("\\", "") for name in _NAME.findall(subject))
            return
        self._count += 1
        weight = 100 * ("#" in selector) + 10 * ("." in selector) + selector[:1].isalpha()
        selector = selector.replace("\\", "")
        rule = self.rules.setdefault(selector, {})
        for name, value in declared.items():
            new = _declared(value, weight, self._count, selector)
            rule[name] = max(rule.get(name, new), new)


def _names(attributes: Mapping[str, str]) -> list[str]:
    names = [f".{name}" for name in attributes.get("class", "").split()]
    if "id" in attributes:
        names.append(f"#{attributes['id']}")
    return names


def _winners(
    tag: str, attributes: Mapping[str, str], sheets: Sequence[Stylesheet]
) -> dict[str, _Declared]:
    names = _names(attributes)
    selectors = [tag, *names, *(tag + name for name in names)]
    winners: dict[str, _Declared] = {}
    for name, value in _declarations(attributes.get("style", "")).items():
        winners[name] = _declared(value, _INLINE, 0, "")
    for sheet in sheets:
        for selector in selectors:
            for name, declared in sheet.rules.get(selector, {}).items():
                winners[name] = max(winners.get(name, declared), declared)
    return winners


def list_style(tag: str, attributes: Mapping[str, str], sheets: Sequence[Stylesheet]) -> str:
    declared = _winners(tag, attributes, sheets).get("list-style")
    return declared.value if declared else ""


def styled(
    look: Look, tag: str, attributes: Mapping[str, str], sheets: Sequence[Stylesheet]
) -> Look:
    winners = _winners(tag, attributes, sheets)
    for name, (_, weight, _, value, selector) in winners.items():
        if name == "vertical-align" and value in ("super", "sub") and not look.shift:
            look = look._replace(shift="raised" if value == "super" else "lowered")
        elif name == "text-decoration" and "line-through" in value:
            look = look._replace(struck=True)
        elif _hides(name, value):
            names = [selector, *_names(attributes)]
            doubted = (not sheet.revealed.isdisjoint(names) for sheet in sheets)
            if weight == _INLINE or not any(doubted):
                look = look._replace(hidden=True)
    if tag == "span" and not look.shift:
        look = look._replace(shift=_offset(winners))
    return look


def _offset(winners: Mapping[str, _Declared]) -> Shift:
    """LibreOffice's books move raised and lowered text by a share of the type's size."""
    if "top" not in winners or "position" not in winners or "vertical-align" not in winners:
        return ""
    offset = _OFFSET.fullmatch(winners["top"].value)
    if offset is None or winners["position"].value != "relative":
        return ""
    return "raised" if offset[1] else "lowered"


def _declarations(text: str) -> dict[str, str]:
    found = _DECLARATION.findall(text.lower())
    return {name.removesuffix("-line").removesuffix("-type"): value for name, value in found}


def _declared(value: str, weight: int, order: int, selector: str) -> _Declared:
    value, mark, _ = value.partition("!")
    return _Declared(bool(mark), weight, order, value.strip(), selector)


def _hides(name: str, value: str) -> bool:
    return value.partition("!")[0].strip() in _HIDING.get(name, ())
