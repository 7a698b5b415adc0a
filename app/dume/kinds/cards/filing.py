"""Files a card and moves its pointer registers, inside one commit.

The pointers of a kind describe one card, and never a resolved one. A locked one is left alone.
"""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dume.core.values import INT64, Value
from dume.kinds.cards.card import Card, Report, clip
from dume.kinds.cards.ids import identity
from dume.kinds.cards.store import put_card, read_card
from dume.kinds.registers.state import Register
from dume.kinds.registers.writer import RegisterWriter
from dume.store.mirror import Mirror, safe_name

# Each pointer register, and what of the card it holds.
POINTERS = {
    "adr": {"module": "CURRENT_MODULE", "id": "ACTIVE_ADR", "path": "ADR_PATH"},
    "error": {
        "error_class": "ERROR_CLASS",
        "id": "ERROR_FINGERPRINT",
        "count": "ERROR_COUNT_24H",
        "failing_method": "FAILING_METHOD",
        "path": "ERROR_CARD_PATH",
    },
    "incident": {
        "id": "ACTIVE_INCIDENT",
        "severity": "SEVERITY",
        "root_cause": "ROOT_CAUSE",
        "status": "WORKAROUND_STATUS",
        "path": "INCIDENT_PATH",
    },
}


class Filed(NamedTuple):
    card: Card
    registers: list[Register]
    unset: list[str]
    locked: list[str]


def file_name(card: Card) -> str:
    """From the entity's folder of assets."""
    return f"{card.kind}s/{safe_name(identity(card.kind, card.id))}.md"


def file_report(writer: RegisterWriter, report: Report) -> Filed:
    """A report adds to the card of its id, so that a change of status loses no root cause."""
    before = read_card(writer.draft, writer.entity, report.kind, report.id)
    before = before or Card(report.kind, report.id, {})
    fields = {name: text for name, text in (before.fields | report.fields).items() if text}
    if report.kind == "error":
        card = replace(before, resolved=bool(report.resolved), count=_count(before, report))
    else:
        card = before if report.resolved is None else replace(before, resolved=report.resolved)
    return file_card(writer, replace(card, fields=fields))


def file_card(writer: RegisterWriter, card: Card) -> Filed:
    edit, draft = writer.edit, writer.draft
    if card != read_card(draft, writer.entity, card.kind, card.id):
        origin = edit.author.origin
        card = replace(card, origin=origin, timestamp=int(draft.now), revision=draft.revision)
        put_card(edit, card, "resolve" if card.resolved else "file")
    filed = Filed(card, [], [], [])
    folder = Mirror(edit.settings.home, edit.author.grant.tenant_name, edit.entity).folder
    values = _released(writer, card) if card.resolved else _pointing_at(card, folder)
    for key, value in values.items():
        _move(writer, key, value, filed)
    return filed


def _count(before: Card, report: Report) -> int | None:
    if report.occurrences is None and (report.resolved or report.running_total):
        return before.count
    seen, more = before.count or 0, 1 if report.occurrences is None else report.occurrences
    return max(seen, more) if report.running_total else min(seen + more, INT64[-1])


def _pointing_at(card: Card, folder: Path) -> dict[str, Value | None]:
    own: dict[str, Value | None] = {
        "id": card.id,
        "count": card.count,
        "path": str(folder / file_name(card)),
    }
    return {
        key: own[name] if name in own else clip(card.fields.get(name, "")) or None
        for name, key in POINTERS[card.kind].items()
    }


def _released(writer: RegisterWriter, card: Card) -> dict[str, Value | None]:
    """The pointers that describe this card. A lock or a person can part the id from the rest."""
    keys = POINTERS[card.kind]
    named, path = writer.current(keys["id"]), writer.current(keys["path"])
    is_named = bool(named and identity(card.kind, str(named.value)) == identity(card.kind, card.id))
    is_described = Path(str(path.value)).match(file_name(card)) if path else is_named
    return {key: None for name, key in keys.items() if (is_named if name == "id" else is_described)}


def _move(writer: RegisterWriter, key: str, value: Value | None, filed: Filed) -> None:
    current = writer.current(key)
    if current and current.record.locked and current.value != value:
        filed.locked.append(key)
    elif value is not None:
        filed.registers.append(writer.set(key, value).register)
    elif writer.unset(key):
        filed.unset.append(key)
