"""A payload from outside: checked for size and depth, then read as text, field by field."""

import json
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple, TypeAlias

from dume.core.errors import InvalidError, TooLargeError
from dume.core.values import check_size, spell
from dume.kinds.cards.card import Delivery
from dume.wire.dialect import nested

Json: TypeAlias = dict[str, Any]

MAX_PAYLOAD_BYTES = 2 << 20
MAX_DEPTH = 64

_NAME_KEYS = ("display_value", "displayName", "name", "login", "username", "slug", "value", "email")
_ADF_INLINE_ATTRIBUTES = ("text", "url", "shortName")
_LAST_SECOND = 10**11  # a larger number counts milliseconds


class Source(NamedTuple):
    """A payload under the names that Dume documents, and what only its tracker can add."""

    given: Json
    delivery: Delivery = Delivery()
    facts: tuple[tuple[str, str], ...] = ()  # fields of the card; an empty one is cleared
    withdrawn: tuple[str, ...] = ()  # texts that the tracker says were just taken out


def invalid(message: str) -> InvalidError:
    return InvalidError(message, code="invalid_payload")


def check_limits(payload: Json | str) -> None:
    if not isinstance(payload, str):
        _check_depth(payload)
        payload = _as_json(payload)
    check_size(payload, "A payload", MAX_PAYLOAD_BYTES)


def only_record(value: object) -> Json:
    if isinstance(value, list):
        if len(value) != 1:
            raise invalid(f"The payload holds {len(value):,} records; send one at a time.")
        value = value[0]
    if not isinstance(value, dict):
        raise invalid("A payload is a JSON object or plain text, not another JSON value.")
    return value


def objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def as_line(value: object, name: str) -> str:
    """A name or a few words. Trackers wrap those in objects, and list some of them."""
    if isinstance(value, list):
        return ", ".join(filter(None, (as_line(each, name) for each in value)))
    if isinstance(value, dict) and (key := next((k for k in _NAME_KEYS if k in value), None)):
        return as_line(value[key], name)
    if isinstance(value, bool) or (isinstance(value, dict) and value):
        raise invalid(f"The payload's `{name}` should be text.")
    return as_text(value)


def as_text(value: object) -> str:
    """Prose. An object that is not a known form of it is kept as JSON."""
    if isinstance(value, str | int | float):
        return spell(value)
    if isinstance(value, list):
        return "\n".join(filter(None, map(as_text, value)))
    if nested(value, "type") == "doc":
        return _document_text(value)
    if nested(value, "self") and (choice := nested(value, "name") or nested(value, "value")):
        return as_text(choice)  # a Jira resolution, or an option of a select list
    return _as_json(value) if value else ""


def as_moment(value: object) -> int:
    """Milliseconds since 1970, or 0 for anything that is not a time. No zone means UTC."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return 0
        return max(0, round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
    if not isinstance(value, int | float) or not 0 < value < _LAST_SECOND * 1000:
        return 0
    return round(value if value > _LAST_SECOND else value * 1000)


def _document_text(node: object) -> str:
    """Atlassian Document Format: a tree of blocks whose leaves hold the text."""
    kind, attributes = nested(node, "type"), nested(node, "attrs")
    if kind == "text":
        links = (nested(mark, "attrs", "href") for mark in objects(nested(node, "marks")))
        return as_text(nested(node, "text")) + "".join(f" ({as_text(to)})" for to in links if to)
    if kind == "hardBreak":
        return "\n"
    if kind == "date":
        return _date(as_text(nested(attributes, "timestamp")))
    children = [_document_text(child) for child in objects(nested(node, "content"))]
    if not children:
        inline = (nested(attributes, name) for name in _ADF_INLINE_ATTRIBUTES)
        return as_text(next(filter(None, inline), ""))
    if kind in ("paragraph", "heading", "codeBlock", "taskItem", "decisionItem"):
        return "".join(children)
    joined = (" | " if kind == "tableRow" else "\n").join(children)
    return f"- {joined}" if kind == "listItem" else joined


def _date(milliseconds: str) -> str:
    if not (milliseconds.isdecimal() and len(milliseconds) <= 13):
        return milliseconds
    return str(date(1970, 1, 1) + timedelta(milliseconds=int(milliseconds)))


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _check_depth(payload: Json) -> None:
    level: list[Any] = [payload]
    for _ in range(MAX_DEPTH):
        groups = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for group in groups for each in group if isinstance(each, dict | list)]
    if level:
        raise too_deep()


def too_deep() -> TooLargeError:
    return TooLargeError(f"A payload may nest {MAX_DEPTH} levels deep at most.")
