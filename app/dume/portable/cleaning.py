"""Gives imported text the limits and redaction that it would meet at any other door.

Registers are not here: what counts as a secret depends on their type, which the store knows.
"""

import re
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dume.core.errors import InvalidError, excerpt
from dume.core.names import normal_key
from dume.core.redaction import redact, redact_value
from dume.core.values import INT64, MAX_VALUE_BYTES, Value, check_size, storable
from dume.kinds.cabinet.handoffs import Handoff
from dume.kinds.cabinet.ids import category_named
from dume.kinds.cabinet.wording import Screen
from dume.kinds.cabinet.workflows import Workflow
from dume.kinds.cards.card import FACTS, SECTIONS, Card
from dume.kinds.cards.ids import MAX_ID
from dume.kinds.cards.personal import remove_personal_data
from dume.kinds.memories.decisions import Decision
from dume.kinds.memories.ids import id_of, key_of
from dume.kinds.memories.model import Memory
from dume.kinds.memories.screening import screen
from dume.portable import records
from dume.portable.lines import check_moment
from dume.portable.records import Line

S = TypeVar("S", bound=Struct)
W = TypeVar("W", Workflow, Handoff)

_LONG_TEXT_BYTES = 16 << 20  # of a card's field or a decision, which quote whole payloads
_PATH_BYTES = 4096
_ORIGIN = re.compile(r"[a-z_]{0,32}")
_MEMORY_RANGES = {
    "salience": (0, 1),
    "pain": (0, 10),
    "importance": (0, 10),
    "recurrence": (1, 2**31),
    "version": (1, 2**31),
    "order": (0, INT64[-1]),
    "asserted_order": (0, INT64[-1]),
}


def cleaned(line: Line, secrets: set[str]) -> Line:
    match line:
        case records.MemoryLine(memory, earlier):
            first, *rest = (_memory(each, secrets) for each in (memory, *earlier))
            return records.MemoryLine(first, rest)
        case records.WorkflowLine(workflow, versions):
            current, *older = (_workflow(each, secrets) for each in (workflow, *versions))
            return records.WorkflowLine(current, older)
        case records.HandoffLine(handoff):
            return records.HandoffLine(_handoff(handoff, secrets))
        case records.CardLine(card):
            return records.CardLine(_card(card, secrets))
        case records.DecisionLine(decision):
            return records.DecisionLine(_decision(decision, secrets))
        case records.ContentLine():
            return _content(line, secrets)
        case records.FileLine():
            return _texts(line, ("folder", "path"), secrets, _PATH_BYTES)
    return line


def check_origin(origin: str) -> None:
    if not _ORIGIN.fullmatch(origin):
        raise InvalidError("An `origin` is one lower-case word, such as human or cli.")


def _memory(memory: Memory, secrets: set[str]) -> Memory:
    for name, (low, high) in _MEMORY_RANGES.items():
        if not low <= getattr(memory, name) <= high:
            raise InvalidError(f"`{name}` must lie between {low} and {high:,}.")
    for name in ("created", "asserted"):
        check_moment(getattr(memory, name), name)
    for name in ("occurred_at", "retired_at"):
        if not -62135510400 <= (getattr(memory, name) or 0) <= 253402214400:
            raise InvalidError(f"`{name}` must lie between the years 1 and 9999.")
    check_origin(memory.origin)
    clean, kinds = screen(memory)
    secrets.update(kinds)
    return replace(
        clean,
        id=_id(memory.id),
        derived_from=tuple(map(_id, memory.derived_from)),
        superseded_by=memory.superseded_by and _id(memory.superseded_by),
    )


def _id(typed: str) -> str:
    return id_of(key_of(typed))


def _workflow(workflow: Workflow, secrets: set[str]) -> Workflow:
    if not workflow.retired:  # a forgotten one is empty, and only keeps its id taken
        Screen().required("move", workflow.move)
    clean = _cabinet(workflow, ("title", "trigger", "move", "why", "reason"), secrets)
    return replace(clean, category=category_named(workflow.category))


def _handoff(handoff: Handoff, secrets: set[str]) -> Handoff:
    return replace(
        _cabinet(handoff, ("summary", "next_move", "files_touched"), secrets), revision=0
    )


def _cabinet(item: W, names: tuple[str, ...], secrets: set[str]) -> W:
    check_origin(item.origin)
    check_moment(item.timestamp, "timestamp")
    item = _texts(item, names, secrets)
    texts: dict[str, Any] = {name: Screen().optional(name, getattr(item, name)) for name in names}
    return replace(item, **texts)


def _card(card: Card, secrets: set[str]) -> Card:
    check_origin(card.origin)
    check_moment(card.timestamp, "timestamp")
    if not 0 < len(card.id.strip()) <= MAX_ID or not 0 <= (card.count or 0) <= INT64[-1]:
        raise InvalidError(f"A card needs an id of 1 to {MAX_ID} characters, and a usable count.")
    if unknown := card.fields.keys() - {"title", *FACTS, *SECTIONS}:
        raise InvalidError(f"A card has no field {excerpt(min(unknown))}.")
    fields = {name: _card_field(name, text, secrets) for name, text in card.fields.items()}
    return replace(card, id=_text(" ".join(card.id.split()), "id", secrets), fields=fields)


def _card_field(name: str, text: str, secrets: set[str]) -> str:
    text = _text(text, name, secrets, _LONG_TEXT_BYTES)
    text, kinds = remove_personal_data(text if name in SECTIONS else " ".join(text.split()))
    secrets.update(kinds)
    return text


def _decision(decision: Decision, secrets: set[str]) -> Decision:
    check_moment(decision.at, "at")
    names = ("model", "instructions", "input", "output")
    clean = _texts(decision, names, secrets, _LONG_TEXT_BYTES)
    return replace(clean, memories=tuple(map(_id, decision.memories)))


def _content(content: records.ContentLine, secrets: set[str]) -> Line:
    field = partial(_field, secrets=secrets)
    return replace(
        _texts(content, ("format",), secrets),
        chunks=[_texts(chunk, ("text", "heading"), secrets) for chunk in content.chunks],
        fields={_text(k, "fields", secrets): field(k, v) for k, v in content.fields.items()},
    )


def _field(name: str, value: Value, secrets: set[str]) -> Value:
    if not isinstance(value := storable(value), str):
        return value
    with suppress(InvalidError):  # a name that could be no key names no secret either
        value, kinds = redact_value(normal_key(name), value)
        secrets.update(kinds)
    return _text(value, "fields", secrets)


def _texts(item: S, names: tuple[str, ...], secrets: set[str], limit: int = MAX_VALUE_BYTES) -> S:
    return replace(
        item, **{name: _text(getattr(item, name), name, secrets, limit) for name in names}
    )


def _text(text: str, name: str, secrets: set[str], limit: int = MAX_VALUE_BYTES) -> str:
    check_size(text, f"`{name}`", limit)
    text, kinds = redact(text)
    secrets.update(kinds)
    return text
