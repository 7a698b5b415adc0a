"""What one payload reports. Nothing leaves this module unscrubbed, and nothing is made up."""

import json
import re
from collections.abc import Iterator

from dume.core.errors import InvalidError, excerpt
from dume.core.redaction import redact
from dume.kinds.cards.card import SECTIONS, Kind, Report, clip
from dume.kinds.cards.ids import MAX_ID, card_id, digest_id
from dume.kinds.cards.payload import Json, as_line, as_text, invalid, open_payload
from dume.kinds.cards.personal import remove_personal_data
from dume.kinds.cards.plain import from_plain_text
from dume.kinds.cards.sentry import error_report
from dume.kinds.cards.trackers import pull_request, ticket

_KINDS: dict[str, Kind] = {
    "pr": "adr",
    "adr": "adr",
    "error": "error",
    "apm": "error",
    "incident": "incident",
    "jira": "incident",
    "servicenow": "incident",
}
_TRANSLATORS = {"adr": pull_request, "error": error_report, "incident": ticket}
_IDS = {
    "adr": "pr_id number id adr_id",
    "error": "fingerprint",
    "incident": "incident_id ticket_id key id",
}
# Each field of a card, and the names a payload may give it; the first present counts.
_CONTEXT = {"module": "module component", "project": "project", "url": "url"}
_FIELDS = {
    "adr": {
        "title": "title",
        "summary": "summary body description",
        "author": "author",
        "status": "status",
        **{name: name for name in ("commits", "problem", "constraint", "decision", "tradeoff")},
    },
    "error": {
        "error_class": "error_class type",
        "failing_method": "failing_method culprit transaction",
        "stack_trace": "stack_trace stacktrace",
        **{name: name for name in ("title", "message", "severity", "breadcrumbs")},
    },
    "incident": {
        "title": "title",
        "severity": "severity priority",
        "root_cause": "root_cause rca summary",
        "status": "workaround_status status",
        "workaround": "workaround resolution runbook",
        "details": "details description postmortem",
    },
}
_ENDED = re.compile(r"(?i)(?:resolved|closed|done|fixed|completed?|cancell?ed)(?![a-z])")
_COUNT = re.compile(r"(?:\d{1,18}|\d{1,3}(?:,\d{3}){1,5})(?:\.0)?", re.ASCII)
_CONTROLS = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class _Scrubber:
    def __init__(self) -> None:
        self.kinds: dict[str, None] = {}

    def text(self, text: str) -> str:
        text = _CONTROLS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
        for remove in (redact, remove_personal_data):
            text, kinds = remove(text)
            self.kinds |= dict.fromkeys(kinds)
        return text.lstrip("\n").rstrip()

    def line(self, text: str) -> str:
        """Scrubbed again, because joining lines can bring the parts of a number together."""
        return self.text(" ".join(self.text(text).split()))


def read_report(intake_type: str, payload: Json | str) -> Report:
    kind, scrubber = _kind_of(intake_type), _Scrubber()
    opened = open_payload(payload)
    if isinstance(opened, str):
        source = from_plain_text(kind, scrubber.text(opened))
    else:
        source = _TRANSLATORS[kind](opened)
    fields = dict(_read_fields(kind, source, scrubber))
    return Report(
        kind,
        _given_id(kind, source) or _derived_id(kind, fields),
        fields,
        _is_resolved(source) if kind != "adr" else None,
        _count(source) if kind == "error" else None,
        source.get("running_total") is True,
        tuple(scrubber.kinds),
    )


def _kind_of(intake_type: str) -> Kind:
    if kind := _KINDS.get(intake_type.strip().lower()):
        return kind
    message = f"`intake_type` is one of {', '.join(_KINDS)}, not {excerpt(intake_type)}."
    raise InvalidError(message, code="invalid_intake_type")


def _first(source: Json, names: str, *, prose: bool = False) -> str:
    texts = (as_text(source.get(n)) if prose else as_line(source.get(n), n) for n in names.split())
    return next((text for text in texts if text.strip()), "")


def _read_fields(kind: Kind, source: Json, scrubber: _Scrubber) -> Iterator[tuple[str, str]]:
    for field, names in (_FIELDS[kind] | _CONTEXT).items():
        if source.keys() & set(names.split()):
            text = _first(source, names, prose=field in SECTIONS)
            yield field, scrubber.text(text) if field in SECTIONS else scrubber.line(text)


def _given_id(kind: Kind, source: Json) -> str | None:
    given = " ".join(_CONTROLS.sub("", _first(source, _IDS[kind])).split())
    if len(given) > MAX_ID:
        raise invalid(f"The payload's id may have {MAX_ID} characters at most.")
    if not given.isdecimal() and _Scrubber().line(given) != given:
        raise invalid("The payload's id holds a secret or personal data. Give it another id.")
    return card_id(kind, given) if given else None


def _derived_id(kind: Kind, fields: dict[str, str]) -> str:
    stated = {name: text for name, text in fields.items() if text and name not in _CONTEXT}
    if not stated:
        expected = ", ".join([_IDS[kind].split()[0], *_FIELDS[kind]])
        raise invalid(f"The payload has none of the fields of an {kind} card: {expected}.")
    if kind == "error" and stated.keys() & {"error_class", "failing_method"}:
        where = f"{stated.get('error_class', '')}::{stated.get('failing_method', '')}"
        return digest_id(kind, where)
    if kind == "error" and (what := stated.get("title") or stated.get("message")):
        return digest_id(kind, clip(what))
    return digest_id(kind, json.dumps(stated, sort_keys=True))


def _is_resolved(source: Json) -> bool | None:
    if isinstance(said := source.get("resolved"), bool):
        return said
    if status := _first(source, "status").strip():
        return _ENDED.match(status) is not None
    # A workaround can be done while its incident goes on.
    status = _first(source, "workaround_status").strip().lower()
    return status in ("resolved", "closed") if status else None


def _count(source: Json) -> int | None:
    text = _first(source, "count_24h count").strip()
    if text and not _COUNT.fullmatch(text):
        raise invalid("The payload's count should be a whole number, from 0, of 18 digits at most.")
    return int(text.removesuffix(".0").replace(",", "")) if text else None
