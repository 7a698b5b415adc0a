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
    content: str = Field(description="The text. Only this field is required.")
    kind: Kind | None = Field(
        default=None, description="It is `semantic` by default. Only an `episodic` memory can fade."
    )
    type: str | None = Field(default=None, description="A free label.")
    key: str | None = Field(
        default=None, description="It replaces the last memory with this key, in any letter case."
    )
    tags: list[str] | None = Field(default=None, description="Free labels.")
    salience: Salience | None = Field(default=None, description="From 0 to 1; 0.5 by default.")
    pain: Weight | None = Field(default=None, description="From 0 to 10; 5 by default.")
    importance: Weight | None = Field(default=None, description="From 0 to 10; 5 by default.")
    source: str | None = Field(default=None, description="The client that it came from.")
    speaker: str | None = Field(default=None, description="Who said it.")
    thread: str | None = Field(default=None, description="The conversation that it is a turn of.")
    occurred_at: Moment | None = Field(
        default=None,
        description="When it happened, if not now: ISO 8601, Unix seconds, or a date as people "
        "write it. Without a zone it is local. A date that can be read in two ways is "
        "refused.",
    )
    pinned: bool | None = Field(default=None, description="A pinned memory never fades.")
    metadata: dict[str, Any] | None = Field(default=None, description="A JSON object of your own.")
    supersedes: list[str] | str | None = Field(
        default=None, description="The ids of the memories that it replaces."
    )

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
