"""Every list pages in one way: `limit` and `cursor` in, `next_cursor` out.

A cursor is the place of a page's last item in the list's order, so writes between two pages make
the second neither repeat nor skip what stood still. To callers it is opaque.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Annotated, Any, TypeVar

from msgspec import MsgspecError, msgpack
from pydantic import Field

from dume.core.errors import InvalidError
from dume.ops.operation import Model

T = TypeVar("T")

Cursor = Annotated[str | None, Field(description="The last page's `next_cursor`.")]


class Page(Model):
    count: int
    next_cursor: str | None  # None on the last page


def place_in(cursor: str | None, shape: Any) -> Any:
    """The place to go on from, which has the msgspec type `shape`; None for the first page."""
    try:
        return msgpack.decode(bytes.fromhex(cursor), type=shape) if cursor else None
    except (ValueError, MsgspecError):
        raise InvalidError("`cursor`: should be a `next_cursor` of this list.") from None


def take_page(
    rest: Iterable[T], limit: int | None, place: Callable[[T], object]
) -> tuple[list[T], str | None]:
    """The first items of those past the cursor, and the next cursor if any are left."""
    found = list(islice(rest, None if limit is None else limit + 1))
    page = found[:limit]
    return page, msgpack.encode(place(page[-1])).hex() if 0 < len(page) < len(found) else None
