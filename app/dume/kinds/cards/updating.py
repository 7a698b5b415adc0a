"""Which card a report belongs to, and what it makes of that card.

Trackers deliver out of order, and again after a failure. A report that is older than its card
is *late*: it fills the card's gaps and changes nothing else. A plain payload is never late.
"""

import re

from msgspec.structs import replace

from dume.core.names import Entity
from dume.core.values import INT64
from dume.kinds.cards.card import Card, Report
from dume.kinds.cards.ids import MAX_ID, sentry_issue_in, text_digest
from dume.kinds.cards.store import cards_that_mention, read_card
from dume.store.contract import Snapshot

_FINAL = {"adr": "merged", "error": "deleted", "incident": "deleted"}  # never taken back
_GIVEN_UP = re.compile(
    r"(?i)(?:closed(?!\W+(?:and |as )?merged)|declined|rejected|abandoned|withdrawn|superseded"
    r"|deprecated|cancell?ed|deleted)(?![a-z])"
)
_WORDS = re.compile(r"[^\W_]+")
_COMPARED_CHARACTERS = 80  # Sentry cuts long titles and messages short


def is_given_up(status: str) -> bool:
    """Whether a decision with this status no longer stands."""
    return _GIVEN_UP.match(status) is not None


def id_for(snapshot: Snapshot, entity: Entity, report: Report) -> str:
    """Each Sentry issue has one card. The first issue with a fingerprint has that as its id."""
    if report.kind == "adr":
        return _id_in_repository(snapshot, entity, report)
    issue = report.delivery.issue
    if not issue:
        return report.id
    own_id = f"{report.id}-{issue}"
    holder = read_card(snapshot, entity, report.kind, report.id)
    if holder and _issue_of(holder) == issue:
        return holder.id
    if read_card(snapshot, entity, report.kind, own_id):
        return own_id
    # An issue's class and culprit follow its latest event, so its fingerprint can change.
    for card in cards_that_mention(snapshot, entity, report.kind, issue):
        if _issue_of(card) == issue:
            return card.id
    if holder and (_issue_of(holder) or _contradicts(holder, report)):
        return own_id
    return report.id


def _id_in_repository(snapshot: Snapshot, entity: Entity, report: Report) -> str:
    """The first repository with a pull request of that number has the plain id."""
    repository = _repository_of(report)
    if not repository or report.delivery.role == "plain":
        return report.id
    own_id = f"{report.id}-{repository.replace('/', '.')}"[:MAX_ID]
    if read_card(snapshot, entity, "adr", own_id):
        return own_id
    holder = read_card(snapshot, entity, "adr", report.id)
    is_anothers = holder is not None and _repository_of(holder) not in ("", repository)
    return own_id if is_anothers else report.id


def _repository_of(item: Card | Report) -> str:
    project = item.fields.get("project", "").casefold()
    return project if "/" in project else ""


def is_late(card: Card, report: Report) -> bool:
    delivery = report.delivery
    if delivery.role == "plain" or (delivery.issue and not _issue_of(card)):
        return False
    if _is_final(report) and not _is_final(card):
        return False
    reopens = card.resolved and report.resolved is False
    undoes_final = _is_final(card) and "status" in report.fields and not _is_final(report)
    if delivery.role == "aside" and (reopens or undoes_final):
        return True
    if delivery.as_of and card.as_of:
        if delivery.as_of != card.as_of:
            return delivery.as_of < card.as_of
        if delivery.role == "event":  # it is the last one that the issue had counted
            return True
    return undoes_final or (delivery.role == "first" and reopens)


def takes_lead(card: Card | None, report: Report) -> bool:
    """Whether the registers turn to it. A remark on an old item does not make that the latest."""
    if report.delivery.role != "aside":
        return True
    return card is None and not _is_final(report)


def updated(card: Card, report: Report) -> Card:
    delivery = report.delivery
    fields = _updated_fields(card, report)
    count = card.count
    if report.kind == "adr":
        resolved = is_given_up(fields.get("status", ""))
    elif report.kind == "incident":
        resolved = card.resolved if report.resolved is None else report.resolved
    else:
        # An error has a status only while Sentry has it put away, and its events go on coming.
        resolved = bool(report.resolved) or (delivery.role == "event" and "status" in fields)
        count = _count(card, report)
        if not resolved:
            fields.pop("status", None)
    return replace(
        card,
        fields=fields,
        resolved=resolved,
        count=count,
        issue=delivery.issue or card.issue,
        as_of=max(card.as_of, delivery.as_of if delivery.dates_card else 0),
    )


def filled_in(card: Card, late: Report) -> Card:
    """A short webhook can overtake a full one, which then still has a description to add."""
    gaps = {
        name: text
        for name, text in late.fields.items()
        if text and name not in card.fields and name not in ("status", "resolution")
    }
    count = _count(card, late) if late.running_total else card.count
    return replace(card, fields=card.fields | gaps, count=count)


def _updated_fields(card: Card, report: Report) -> dict[str, str]:
    withdrawn = report.delivery.withdrawn
    kept = {name: text for name, text in card.fields.items() if text_digest(text) not in withdrawn}
    said = dict(report.fields)
    if report.delivery.role != "plain":
        # GitHub only counts the commits, which must not replace a list of them.
        if said.get("commits", "").isdecimal() and not kept.get("commits", "0").isdecimal():
            del said["commits"]
        # A card may hold Jira's "Done" as its workaround, where earlier releases stored it.
        if said.get("resolution") and said["resolution"] == kept.get("workaround"):
            del kept["workaround"]
    return {name: text for name, text in (kept | said).items() if text}


def _count(card: Card, report: Report) -> int | None:
    if report.occurrences is None and (report.resolved or report.running_total):
        return card.count
    seen = card.count or 0
    more = 1 if report.occurrences is None else report.occurrences
    return max(seen, more) if report.running_total else min(seen + more, INT64[-1])


def _is_final(item: Card | Report) -> bool:
    return item.fields.get("status", "").casefold() == _FINAL[item.kind]


def _issue_of(card: Card) -> str:
    return card.issue or sentry_issue_in(card.fields.get("url", ""))


def _contradicts(card: Card, report: Report) -> bool:
    """Whether a card that names no issue tells of another project, or of another failure."""
    shared = card.fields.keys() & report.fields.keys()
    # With a class, the title may be no more than that. Without one, it is what failed.
    wording = ("message", "title") if "error_class" in shared else ("title", "message")
    compared = [name for name in wording if name in shared][:1]
    if "project" in shared:
        compared.append("project")
    return any(_gist(card.fields[name]) != _gist(report.fields[name]) for name in compared)


def _gist(text: str) -> list[str]:
    """Without the numbers and ids that vary between the events of one issue."""
    words = _WORDS.findall(text[:_COMPARED_CHARACTERS].casefold())
    return [word for word in words if word.isalpha()][:8]
