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

_HEADER_BYTES = 3000  # clients refuse long headers
_NOTICES = 8
_HEADER_SAFE = "".join(sorted(set(map(chr, range(0x20, 0x7F))) - set('%"\\')))
_PLAIN = re.compile(f"[{re.escape(_HEADER_SAFE)}]*")


class Outcome(NamedTuple):
    subject: str  # the key, or else the verb
    committed: bool
    remark: str = ""  # why it was rejected, or what to know of the commit


def subject_of(directive: Directive) -> str:
    with suppress(InvalidError):
        return normal_key(directive.key)
    return directive.verb


def rejected(directive: Directive, cause: str) -> Outcome:
    return Outcome(subject_of(directive), False, redact(cause).text)


def receipt_headers(outcomes: Sequence[Outcome]) -> list[tuple[bytes, bytes]]:
    lists = {
        b"x-dume-committed": [_member(each, "note") for each in outcomes if each.committed],
        b"x-dume-rejected": [_member(each, "cause") for each in outcomes if not each.committed],
    }
    return [(name, _bounded(members).encode()) for name, members in lists.items() if members]


def notices(outcomes: Sequence[Outcome]) -> list[str]:
    sentences = [
        f"{each.subject} was {'saved, but' if each.committed else 'not saved:'} {each.remark}"
        for each in outcomes
        if each.remark
    ]
    more = len(sentences) - _NOTICES
    return [*sentences[:_NOTICES], f"and {more} more"] if more > 0 else sentences


def header_text(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else quote(text, safe=_HEADER_SAFE)


def _member(outcome: Outcome, parameter: str) -> str:
    remark = f';{parameter}="{header_text(outcome.remark)}"' if outcome.remark else ""
    return header_text(outcome.subject) + remark


def _bounded(members: list[str]) -> str:
    size = 0
    for count, member in enumerate(members):
        if (size := size + len(member) + 2) > _HEADER_BYTES:
            return ", ".join([*members[:count], f"*;more={len(members) - count}"])
    return ", ".join(members)
