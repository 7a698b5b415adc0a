"""What one payload reports. Nothing leaves this module unscrubbed, and nothing is made up."""

import json
import re
from collections.abc import Iterator

from msgspec.structs import replace

from dume.core.errors import InvalidError, excerpt
from dume.core.redaction import redact
from dume.kinds.cards.card import SECTIONS, Delivery, Kind, Report, clip
from dume.kinds.cards.ids import MAX_ID, TRACKER_ID, card_id, digest_id, text_digest
from dume.kinds.cards.pasted import open_payload
from dume.kinds.cards.payload import Json, Source, as_line, as_text, invalid
from dume.kinds.cards.personal import remove_personal_data
from dume.kinds.cards.plain import from_plain_text
from dume.kinds.cards.sentry import error_report
from dume.kinds.cards.trackers import pull_request, ticket
from dume.kinds.cards.updating import is_given_up

KINDS: dict[str, Kind] = {
    "pr": "adr",
    "adr": "adr",
    "error": "error",
    "apm": "error",
    "incident": "incident",
    "jira": "incident",
    "servicenow": "incident",
}
_TRANSLATORS = {"adr": pull_request, "error": error_report, "incident": ticket}
IDS = {
    "adr": "pr_id number id adr_id",
    "error": "fingerprint",
    "incident": "incident_id ticket_id key id",
}
# Each field of a card, and the names a payload may give it; the first present counts.
CONTEXT = {"module": "module component", "project": "project", "url": "url"}
FIELDS = {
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
OTHER_NAMES = {"adr": "state merged", "error": "exception count_24h count status", "incident": ""}
_ENDED = re.compile(
    r"(?i)(?:resolved|closed|done|fixed|completed?|cancell?ed|deleted|archived|ignored)(?![a-z])"
)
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
    opened, from_prose = open_payload(kind, _names_for(kind), payload)
    if isinstance(opened, str):
        source = Source(from_plain_text(kind, scrubber.text(opened)))
    else:
        source = _TRANSLATORS[kind](opened)
    delivery = _checked_delivery(source)
    fields = dict(_read_fields(kind, source.given, scrubber))
    if delivery.role != "plain":  # a tracker sends every field, empty where it has nothing
        fields = {name: text for name, text in fields.items() if text}
    id = _given_id(kind, source.given)
    if id:  # the sender chose the card, whichever Sentry issue this is
        delivery = replace(delivery, issue="")
    else:
        id = _derived_id(kind, fields, delivery.issue)
    for name, text in source.facts:
        fields[name] = scrubber.line(text)
    if kind == "adr":
        resolved = is_given_up(fields["status"]) if "status" in fields else None
    else:
        resolved = _is_resolved(source.given)
    return Report(
        kind,
        id,
        fields,
        resolved,
        _count(source.given) if kind == "error" else None,
        source.given.get("running_total") is True,
        tuple(scrubber.kinds),
        delivery,
        from_prose,
    )


def _checked_delivery(source: Source) -> Delivery:
    for id in (source.delivery.issue, source.delivery.former_id):
        if id and not (TRACKER_ID.fullmatch(id) and _is_impersonal(id)):
            raise invalid("The payload's issue has an id that no tracker gives.")
    withdrawn = (text_digest(_Scrubber().text(text)) for text in source.withdrawn)
    return replace(source.delivery, withdrawn=tuple(withdrawn))


def _kind_of(intake_type: str) -> Kind:
    if kind := KINDS.get(intake_type.strip().lower()):
        return kind
    message = f"`intake_type` is one of {', '.join(KINDS)}, not {excerpt(intake_type)}."
    raise InvalidError(message, code="invalid_intake_type")


def _names_for(kind: Kind) -> set[str]:
    groups = [IDS[kind], *FIELDS[kind].values(), *CONTEXT.values(), OTHER_NAMES[kind]]
    return set(" ".join(groups).split())


def _first(source: Json, names: str, *, prose: bool = False) -> str:
    texts = (as_text(source.get(n)) if prose else as_line(source.get(n), n) for n in names.split())
    return next((text for text in texts if text.strip()), "")


def _read_fields(kind: Kind, source: Json, scrubber: _Scrubber) -> Iterator[tuple[str, str]]:
    for field, names in (FIELDS[kind] | CONTEXT).items():
        if source.keys() & set(names.split()):
            text = _first(source, names, prose=field in SECTIONS)
            yield field, scrubber.text(text) if field in SECTIONS else scrubber.line(text)


def _given_id(kind: Kind, source: Json) -> str | None:
    given = " ".join(_CONTROLS.sub("", _first(source, IDS[kind])).split())
    if len(given) > MAX_ID:
        raise invalid(f"The payload's id may have {MAX_ID} characters at most.")
    if not _is_impersonal(given):
        raise invalid("The payload's id holds a secret or personal data. Give it another id.")
    return card_id(kind, given) if given else None


def _is_impersonal(id: str) -> bool:
    return id.isdecimal() or _Scrubber().line(id) == id


def _derived_id(kind: Kind, fields: dict[str, str], issue: str) -> str:
    stated = {name: text for name, text in fields.items() if text and name not in CONTEXT}
    if not stated and issue:
        return digest_id(kind, issue)
    if not stated:
        expected = ", ".join([IDS[kind].split()[0], *FIELDS[kind]])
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
