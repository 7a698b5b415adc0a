"""A line of an export: a JSON object whose `record` field says what it is.

Nothing in one belongs to a home: no entity id, tenant or revision.
"""

import re
from typing import Annotated, Self, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from dume.core.errors import InvalidError
from dume.core.values import MAX_VALUE_BYTES
from dume.records.screen import Screen

S = TypeVar("S", bound=Struct)

LAST_SECOND = 2**32 - 1  # that a register's record can hold
LONG_TEXT_BYTES = 16 << 20  # of a card's field or a decision, which quote whole payloads

Seconds = Annotated[int, Meta(ge=0, le=LAST_SECOND)]

_ORIGIN = re.compile(r"[a-z_]{0,32}")


class Line(Struct, tag_field="record", omit_defaults=True, forbid_unknown_fields=True):
    def screened(self, screen: Screen) -> Self:
        """With the limits and redaction that its text would meet at any other door."""
        return self

    def import_order(self, number: int) -> tuple[int, int]:
        """Its place among the lines of its type in an import, given its number in the file."""
        return 0, number

    @property
    def is_counted(self) -> bool:
        """False if it is only a part of the record on another line."""
        return True


def tag_of(line_type: type[Line]) -> str:
    return str(line_type.__struct_config__.tag)


def check_origin(origin: str) -> None:
    if not _ORIGIN.fullmatch(origin):
        raise InvalidError("An `origin` is one lower-case word, such as human or cli.")


def check_moment(seconds: float | None, name: str) -> None:
    if seconds is not None and not 0 <= seconds <= LAST_SECOND:
        raise InvalidError(f"`{name}` must lie between 1970 and 2106.")


def screen_fields(item: S, names: str, screen: Screen, limit: int = MAX_VALUE_BYTES) -> S:
    texts = {name: screen.text(name, getattr(item, name), limit) for name in names.split()}
    return replace(item, **texts)
