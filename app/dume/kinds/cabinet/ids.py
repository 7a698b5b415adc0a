"""Categories, and the ids that count within each: WF-R1, WF-M12."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from dume.core.errors import InvalidError, NotFoundError, excerpt
from dume.core.redaction import redact

LETTERS = {
    "meta": "M",
    "shape": "S",
    "speed": "P",
    "self_monitoring": "X",
    "posture": "T",
    "protocol": "R",
    "custom": "C",
}
DEFAULT_CATEGORY = "protocol"

_ID = re.compile(r"WF[-_]?([A-Z])[-_]?([0-9]{1,9})")
_BETWEEN_IDS = re.compile(r"""[\s,;\[\]"']+""")


class WorkflowId(NamedTuple):
    letter: str
    number: int

    def __str__(self) -> str:
        return f"WF-{self.letter}{self.number}"

    @property
    def key(self) -> bytes:
        return self.letter.encode() + self.number.to_bytes(4)


def category_named(typed: str) -> str:
    name = re.sub(r"[-\s]+", "_", typed.strip().lower()) or DEFAULT_CATEGORY
    if name not in LETTERS:
        raise InvalidError(
            f"There is no category {_shown(typed)}. Use one of: {', '.join(LETTERS)}.",
            code="unknown_category",
        )
    return name


def issued_id(typed: str, counters: Mapping[str, int]) -> WorkflowId:
    """The id as it was issued. `counters` has the last number of each letter."""
    found = _ID.fullmatch(typed.strip().upper())
    if found and 0 < int(found[2]) <= counters.get(found[1], 0):
        return WorkflowId(found[1], int(found[2]))
    spans = [
        f"{WorkflowId(letter, 1)}" + (f" to {WorkflowId(letter, last)}" if last > 1 else "")
        for letter, last in sorted(counters.items())
    ]
    raise NotFoundError(
        f"There is no rule or workflow {_shown(typed)}. "
        f"This entity has {', '.join(spans) or 'none yet'}.",
        code="unknown_workflow",
    )


def number_in(typed: str, letter: str) -> int:
    """0 unless it is an id of that letter."""
    found = _ID.fullmatch(typed.strip().upper())
    return int(found[2]) if found and found[1] == letter else 0


def split_ids(typed: str) -> list[str]:
    return [each for each in _BETWEEN_IDS.split(typed) if each]


def _shown(typed: str) -> str:
    return excerpt(redact(typed[:1000].encode(errors="replace").decode()).text)
