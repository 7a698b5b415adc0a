"""Memories as callers give them and see them."""

from typing import Annotated, Any, ClassVar, Self

from msgspec.structs import asdict
from pydantic import Field

from dume.kinds.memories import model
from dume.kinds.memories.changes import Remember
from dume.kinds.memories.model import Kind, Status
from dume.ops.arguments import Moment
from dume.ops.operation import Input, Model

MemoryId = Annotated[str, Field(description="A memory's id, or its key.")]
Salience = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=10)]


class NewMemory(Input):
    content: str
    kind: Kind | None = None
    type: str | None = None
    key: str | None = None
    tags: list[str] | None = None
    salience: Salience | None = None
    pain: Weight | None = None
    importance: Weight | None = None
    source: str | None = None
    speaker: str | None = None
    thread: str | None = None
    occurred_at: Moment | None = None
    pinned: bool | None = None
    metadata: dict[str, Any] | None = None
    supersedes: list[str] | str | None = None

    def as_change(self) -> Remember:
        memory = model.Memory(**given_fields(vars(self) | {"supersedes": None}))
        ids = [self.supersedes] if isinstance(self.supersedes, str) else self.supersedes
        return Remember(memory, tuple(filter(None, ids or ())))


class Memory(Model):
    columns: ClassVar[tuple[str, ...]] = ("id", "status", "kind", "key", "created", "content")

    id: str
    content: str
    kind: Kind
    type: str
    key: str
    tags: list[str]
    salience: float
    pain: float
    importance: float
    source: str
    speaker: str
    thread: str
    occurred_at: float | None
    pinned: bool
    derived_from: list[str]
    metadata: dict[str, Any]
    origin: str
    created: float
    recurrence: int
    version: int
    status: Status
    retired_at: float | None
    superseded_by: str

    @classmethod
    def of(cls, memory: model.Memory, **more: object) -> Self:
        return cls.model_validate(asdict(memory) | more)


def given_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Those that the caller filled in, as a stored memory holds them."""
    return {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in fields.items()
        if value is not None
    }
