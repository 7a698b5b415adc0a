"""A memory: anything worth keeping that has no register's name."""

from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct, msgpack

from dume.core.comparing import comparable, folded_key
from dume.core.moments import DAY, seconds_of
from dume.records.policy import MODEL_ORIGINS

Kind = Literal["episodic", "semantic", "procedural"]
# A proposed one is not stored as a memory. It is how a proposal to add one is shown and exported.
Status = Literal["active", "proposed", "superseded", "archived"]

NUMBER = 2  # of this kind of record, in the journal

SYNC = "sync"  # the origin of what a repository's files say, which anyone may have written
_UNVOUCHED_ORIGINS = MODEL_ORIGINS | {SYNC}

_TYPED_ORIGINS = ("human", "doubtful", "cli")


class Memory(Struct, frozen=True, omit_defaults=True):
    """Defaults are not stored, so they are part of the store's format."""

    content: str
    kind: Kind = "semantic"
    type: str = ""  # a free label, such as preference or decision
    key: str = ""  # at most one active memory has it
    tags: tuple[str, ...] = ()
    salience: float = 0.5  # 0 to 1
    pain: float = 5  # 0 to 10
    importance: float = 5  # 0 to 10
    source: str = ""  # the client that it came through
    speaker: str = ""
    thread: str = ""
    occurred_at: float | None = None
    pinned: bool = False
    derived_from: tuple[str, ...] = ()  # forgetting one of these memories forgets this one
    metadata: dict[str, Any] = {}  # what another system knew of it

    id: str = ""
    origin: str = ""
    created: float = 0
    order: int = 0  # of first writing, within the entity; it orders a thread
    asserted: float = 0  # when it was last said
    asserted_order: int = 0
    recurrence: int = 1
    version: int = 1
    status: Status = "active"
    retired_at: float | None = None  # when it stopped being active
    superseded_by: str = ""
    lost_successors: tuple[str, ...] = ()  # nearest first; one that is restored supersedes it again
    at_midnight: bool = False  # else an `occurred_at` of midnight in UTC is a day with no zone
    vouched: bool | None = None  # a person last worded or pinned it; None leaves that to the origin

    @property
    def is_persons(self) -> bool:
        return self.origin not in _UNVOUCHED_ORIGINS if self.vouched is None else self.vouched

    @property
    def is_featured(self) -> bool:
        """A profile may show it, as something that the person saved or pinned."""
        is_marked = self.pinned or self.origin in _TYPED_ORIGINS
        return self.is_persons and is_marked and self.status == "active"

    @property
    def moment(self) -> float:
        """The time that it speaks of, as far as is known."""
        if self.occurred_at is None:
            return self.asserted
        if self.at_midnight or self.occurred_at % DAY:
            return self.occurred_at
        return seconds_of(datetime(1970, 1, 1) + timedelta(seconds=self.occurred_at))

    @property
    def saying(self) -> tuple[str, str, str, str, float | None]:
        """The same for a memory and its repeats."""
        # A whole number comes back from the store as a float, and must hash the same then.
        moment = None if self.occurred_at is None else float(self.occurred_at)
        return comparable(self.content), folded_key(self.key), self.speaker, self.thread, moment

    @property
    def labels(self) -> str:
        """All of its text but the content."""
        fields = (self.key, self.type, *self.tags, self.speaker, self.source)
        metadata = (str(value) for value in self.metadata.values())
        return " ".join(filter(None, (*fields, *metadata)))

    @property
    def words(self) -> str:
        return f"{self.content} {self.labels}".rstrip()


decode_memory = msgpack.Decoder(Memory).decode
