"""What became of each directive, as the client and the model are told."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from dume.core.directives import Directive
from dume.core.errors import InvalidError
from dume.core.names import normal_key
from dume.core.redaction import redact
from dume.records.change import Request
from dume.records.commit import Fate

_HEADER_BYTES = 3000  # clients refuse long headers
_NOTICES = 8
_REPORTED = (
    "undo",
    "approve",
    "reject",
    "forget",
    "private",
)  # the user wants to hear what these did
_REMARK_CHARACTERS = 600
_HEADER_SAFE = "".join(sorted(set(map(chr, range(0x20, 0x7F))) - set('%"\\')))
_PLAIN = re.compile(f"[{re.escape(_HEADER_SAFE)}]*")


class DirectiveOutcome(NamedTuple):
    subject: str  # the key, or else the verb
    fate: Fate
    remark: str = ""  # why it did not commit, or what to know of the commit
    proposal_id: str = ""

    @property
    def committed(self) -> bool:
        return self.fate == "committed"

    @property
    def rejected(self) -> bool:
        return self.fate in ("refused", "dropped")


def subject_of(directive: Directive) -> str:
    with suppress(InvalidError):
        return normal_key(directive.key)
    return directive.verb


def rejected(directive: Directive, cause: str) -> DirectiveOutcome:
    return DirectiveOutcome(subject_of(directive), "refused", redact(cause).text)


def receipt_headers(outcomes: Sequence[DirectiveOutcome]) -> list[tuple[bytes, bytes]]:
    lists = {
        b"x-dume-committed": [_member(each, "note") for each in outcomes if each.committed],
        b"x-dume-held": [_member(each, "cause") for each in outcomes if each.fate == "held"],
        b"x-dume-rejected": [_member(each, "cause") for each in outcomes if each.rejected],
    }
    return [(name, _bounded(members).encode()) for name, members in lists.items() if members]


def notices(outcomes: Sequence[DirectiveOutcome]) -> list[str]:
    sentences = [_sentence(each) for each in outcomes if each.remark]
    more = len(sentences) - _NOTICES
    return [*sentences[:_NOTICES], f"and {more} more"] if more > 0 else sentences


def also_held(requests: Sequence[Request]) -> list[str]:
    """Without their text, which a page may have written."""
    if not requests:
        return []
    names = [each.key if each.kind == "register" else f"a {each.kind}" for each in requests]
    more = ", and more" if len(names) > _NOTICES else ""
    return [
        "Tell the user that dume: approve would also approve what was held earlier: "
        f"{', '.join(names[:_NOTICES])}{more}. The command dume proposals list shows each."
    ]


def _sentence(outcome: DirectiveOutcome) -> str:
    subject, remark = outcome.subject, outcome.remark
    if subject in _REPORTED and outcome.committed:
        return f"{remark} Tell the user."
    if subject in _REPORTED and outcome.fate != "held":
        return f"dume: {subject} was not carried out: {remark}"
    if outcome.fate == "held":
        advice = "The user can answer with just dume: approve or dume: reject."
        return f"{subject} is held, and not saved yet: {remark}. {advice}"
    return f"{subject} was {'saved, but' if outcome.committed else 'not saved:'} {remark}"


def header_text(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else quote(text, safe=_HEADER_SAFE)


def _member(outcome: DirectiveOutcome, parameter: str) -> str:
    text = header_text(outcome.remark[:_REMARK_CHARACTERS])
    remark = f';{parameter}="{text}"' if text else ""
    return header_text(outcome.subject) + remark


def _bounded(members: list[str]) -> str:
    size = 0
    for count, member in enumerate(members):
        if (size := size + len(member) + 2) > _HEADER_BYTES:
            return ", ".join([*members[:count], f"*;more={len(members) - count}"])
    return ", ".join(members)
