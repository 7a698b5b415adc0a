"""What a recall is asked, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from dume.kinds.conversations.audience import Audience
from dume.kinds.conversations.model import Piece
from dume.kinds.documents.files import File
from dume.kinds.documents.freshness import Sight
from dume.kinds.documents.passages import Passage
from dume.kinds.memories.model import Kind, Memory

Mode = Literal["lexical", "hybrid"]
Scope = Literal["all", "memories", "documents", "conversations"]


class Spoken(NamedTuple):
    """A piece of a stored turn."""

    key: bytes  # of its cell
    piece: Piece


Item = Memory | Passage | Spoken


@dataclass(frozen=True, slots=True)
class Filters:
    """All must hold. One that only a memory can meet leaves out documents, and the reverse."""

    scope: Scope = "all"
    kind: Kind | None = None
    type: str | None = None
    tags: tuple[str, ...] = ()
    speaker: str | None = None
    thread: str | None = None
    source: str | None = None
    path: str | None = None  # a file, a folder or a glob
    since: float | None = None
    until: float | None = None
    as_of: float | None = None
    retired: bool = False  # superseded and archived memories too
    except_origins: tuple[str, ...] = ()  # memories of these are left out; documents stay
    audience: Audience | None = None  # without one, no turn is found
    shows_file: Callable[[File], bool] | None = None
    sight: Sight | None = None  # for a caller that wants to hear which files had changed


class Recalled(Struct, frozen=True):
    found: Item
    score: float  # orders the hits of one query, and means nothing beyond it
    relevance: float = 0  # the share of the query that it holds, rare words counting for more
    similarity: float | None = None  # the cosine, if it has a vector
    parts: dict[str, float] = {}  # they add up to the score
    rivals: tuple[str, ...] = ()  # memories that say the same with another value, newest first
    is_personal: bool = False  # it shows through from beneath a project

    @property
    def text(self) -> str:
        if isinstance(self.found, Spoken):
            return self.found.piece.text.strip()
        return self.found.content if isinstance(self.found, Memory) else self.found.chunk.text

    def rescored(self, score: float, cause: str) -> Self:
        return replace(self, score=score, parts=self.parts | {cause: score - self.score})


@dataclass(frozen=True, slots=True)
class Recollection:
    hits: list[Recalled]
    mode: Mode
    note: str | None = None  # why it is lexical, or what is still to be embedded
    pending: int = 0

    def __iter__(self) -> Iterator[Recalled]:
        return iter(self.hits)
