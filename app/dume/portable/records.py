"""The export format: a JSON object a line, whose `record` field says what it is.

Nothing here belongs to one home: no entity id, tenant or revision.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from dume.core.schema import Schema
from dume.core.values import Value
from dume.kinds.cabinet.handoffs import Handoff
from dume.kinds.cabinet.workflows import Workflow
from dume.kinds.cards.card import Card
from dume.kinds.memories.decisions import Decision
from dume.kinds.memories.model import Memory
from dume.kinds.registers.history import Action
from dume.portable.lines import LAST_SECOND

VERSION = 1

Seconds = Annotated[int, Meta(ge=0, le=LAST_SECOND)]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
ContentId = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]
Mark = Literal["locked", "pinned", "background"]


class Line(Struct, tag_field="record", omit_defaults=True, forbid_unknown_fields=True):
    pass


class Header(Line, tag="dume_export"):
    version: int
    entity: str = ""


class End(Line, tag="end"):
    """Its absence shows that a file was cut short."""


class SchemaLine(Line, tag="schema"):
    schema: Schema


class Held(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What a register held. A removal has no value."""

    value: Value | None
    origin: str
    timestamp: Seconds
    marks: tuple[Mark, ...] = ()


class HistoryLine(Line, tag="history"):
    key: str
    action: Action
    after: Held
    before: Held | None = None


class RegisterLine(Line, tag="register"):
    key: str
    held: Held


class ProposalLine(Line, tag="proposal"):
    key: str
    held: Held


class MemoryLine(Line, tag="memory"):
    memory: Memory
    earlier: list[Memory] = []  # oldest first


class LinkLine(Line, tag="link"):
    from_id: str
    to_id: str
    label: str = ""


class ForgottenLine(Line, tag="forgotten"):
    id: str
    derived_from: list[str] = []  # a lesson is not dreamt from these again


class DecisionLine(Line, tag="decision"):
    decision: Decision


class WorkflowLine(Line, tag="workflow"):
    workflow: Workflow
    earlier: list[Workflow] = []  # oldest first


class HandoffLine(Line, tag="handoff"):
    handoff: Handoff


class CardLine(Line, tag="card"):
    card: Card


class Text(Struct, omit_defaults=True, forbid_unknown_fields=True):
    text: str
    line: Count | None = None
    page: Count | None = None
    heading: str = ""


class ContentLine(Line, tag="content"):
    id: ContentId
    format: str
    chunks: list[Text]
    fields: dict[str, Value] = {}


class FileLine(Line, tag="file"):
    folder: str
    path: str
    content: ContentId
    modified: Annotated[int, Meta(ge=-LAST_SECOND, le=50 * LAST_SECOND)]
    size: Annotated[int, Meta(ge=0, le=1 << 40)]
    has_fields: bool = False


# In the order in which an import takes them, so that a line may name one further down.
KINDS: tuple[type[Line], ...] = (
    SchemaLine,
    HistoryLine,
    RegisterLine,
    ProposalLine,
    MemoryLine,
    ForgottenLine,
    LinkLine,
    DecisionLine,
    WorkflowLine,
    HandoffLine,
    CardLine,
    ContentLine,
    FileLine,
)


def tag_of(kind: type[Line]) -> str:
    return str(kind.__struct_config__.tag)
