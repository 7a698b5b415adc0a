"""Searching memories, documents and conversations."""

from dataclasses import replace
from typing import Annotated, ClassVar, Self

from pydantic import Field

from dume.core.errors import InvalidError
from dume.kinds.conversations.model import CONVERSATION_BYTES, id_of
from dume.kinds.documents.freshness import Sight
from dume.kinds.memories.model import Kind, Memory, Status
from dume.learning.use import note_use
from dume.ops.arguments import LastMoment, Moment, Query
from dume.ops.operation import Call, Model, Tool, operation
from dume.recall.beneath import Beneath, interleaved
from dume.recall.hits import Filters, Mode, Recalled, Scope, Spoken

_RERANKED = 20
_EVERYTHING = Filters()


class Result(Model):
    columns: ClassVar[tuple[str, ...]] = ("source", "line", "timestamp", "content")

    id: str
    content: str
    score: float = Field(
        description="It orders the hits of one query, and means nothing across queries."
    )
    source: str = Field(
        description="A document's path; else the client or door that it came through."
    )
    relevance: float = Field(
        description="The share of the query's words that it holds; rare ones count for more."
    )
    similarity: float | None = Field(description="Its cosine with the query, in `hybrid` mode.")
    timestamp: float = Field(
        description="When a memory happened or was last said, or when a file was modified."
    )
    kind: Kind | None = None
    status: Status | None = None
    speaker: str | None = None
    thread: str | None = None
    rivals: list[str] = Field(
        default_factory=list, description="The memories that say the same with another value."
    )
    paths: list[str] = Field(default_factory=list)
    line: int | None = None
    page: int | None = None
    read_at: int | None = Field(
        default=None, description="When a file was read that cannot be checked from here."
    )
    personal: bool = Field(default=False, description="It shows through from the personal entity.")
    explanation: dict[str, float] | None = Field(
        default=None,
        description="With `explain`, the parts of the score: `words` (BM25), `meaning`, "
        "`neighbours` (nearby turns), `speaker` and `date` (the query names them), "
        "`tells_time` (it asks when), `tie_break` (salience, age and repetition), and "
        "`rivals` and `judge` (a change of places).",
    )

    @classmethod
    def of(cls, recalled: Recalled, explain: bool = False) -> Self:
        found = recalled.found
        fields: dict[str, object] = {
            "score": recalled.score,
            "relevance": round(recalled.relevance, 3),
            "similarity": recalled.similarity and round(recalled.similarity, 3),
            "rivals": recalled.rivals,
            "personal": recalled.is_personal,
            "explanation": recalled.parts if explain else None,
        }
        if isinstance(found, Memory):
            fields |= {
                "id": found.id,
                "content": found.content,
                "source": found.source or found.origin,
                "timestamp": found.moment,
                "kind": found.kind,
                "status": found.status,
                "speaker": found.speaker or None,
                "thread": found.thread or None,
            }
        elif isinstance(found, Spoken):
            fields |= {
                "id": id_of(found.key[16:]),
                "content": recalled.text,
                "source": found.piece.origin,
                "timestamp": found.piece.at,
                "kind": "episodic",
                "status": "active",
                "speaker": found.piece.speaker,
                "thread": id_of(found.key[16:][:CONVERSATION_BYTES]),
            }
        else:
            fields |= {
                "id": f"doc_{found.key[16:].hex()}",
                "content": found.chunk.text,
                "source": found.files[0].path,
                "timestamp": found.files[0].modified,
                "paths": [file.path for file in found.files],
                "line": found.chunk.line,
                "page": found.chunk.page,
                "read_at": found.read_at,
            }
        return cls.model_validate(fields)


class Results(Model):
    results: list[Result]
    mode: Mode = Field(
        description="`hybrid` is by words and meaning, and `lexical` by words alone."
    )
    pending: int | None = Field(description="How many texts have no vector yet, if any.")
    notes: list[str]


@operation("reads", route="POST /api/recall", tool=Tool("dume_recall", "minimal"), command="search")
def recall(
    call: Call,
    query: Query,
    k: Annotated[int, Field(ge=1, le=1000, description="How many at most.")] = 10,
    scope: Scope | None = None,
    kind: Kind | None = None,
    type: str | None = None,
    tags: Annotated[list[str] | None, Field(max_length=64)] = None,
    speaker: str | None = None,
    thread: str | None = None,
    source: str | None = None,
    path: str | None = None,
    since: Moment | None = None,
    until: LastMoment | None = None,
    as_of: LastMoment | None = None,
    retired: bool = False,
    lexical: bool = False,
    rerank: bool = False,
    explain: bool = False,
) -> Results:
    """Find the memories, passages and past turns that best answer a question."""
    if since is not None and until is not None and since > until:
        raise InvalidError("`since` is later than `until`.")
    labels = kind, type, tuple(tags or ()), speaker, thread, source, path
    filters = Filters(scope or "all", *labels, since, until, as_of, retired)
    return search(call, query, k, filters, lexical=lexical, rerank=rerank, explain=explain)


def search(
    call: Call,
    query: str,
    k: int,
    filters: Filters = _EVERYTHING,
    *,
    lexical: bool = False,
    rerank: bool = False,
    explain: bool = False,
    counts_as_use: bool = True,
) -> Results:
    tenant, read = call.grant.tenant, max(k, _RERANKED) if rerank else k
    sight = Sight()
    filters = replace(filters, sight=sight)
    audience = call.audience._replace(hears_private=False) if rerank else call.audience
    own = replace(filters, audience=audience)
    found = call.runtime.recall.search(tenant, call.entity, query, read, own, lexical=lexical)
    layers = call.layers()
    hits = found.hits
    if layers.personal:
        beneath = Beneath(call.runtime.store, tenant, layers)
        more = call.runtime.recall.search(
            tenant, layers.personal, query, read, beneath.filters(filters), lexical=lexical
        )
        hits = list(interleaved(hits, beneath.not_overridden(more.hits)))[:read]
    hits, problem = _reranked(call, query, hits) if rerank else (hits, None)
    for entity in layers.entities if counts_as_use else ():
        is_personal = entity is layers.personal
        used = (each.found for each in hits[:k] if each.is_personal == is_personal)
        note_use(call.runtime.records, tenant, entity, used)
    return Results(
        results=[Result.of(each, explain) for each in hits[:k]],
        mode=found.mode,
        pending=found.pending or None,
        notes=[note for note in (found.note, problem, *sight.notes()) if note],
    )


def _reranked(call: Call, query: str, hits: list[Recalled]) -> tuple[list[Recalled], str | None]:
    """Scores stay with their places, so that sorting by score keeps the judge's order."""
    from dume.learning.judging.rerank import rerank

    if not (judge := call.runtime.judge):
        return hits, "Not reranked: that needs the setting judge_model."
    if (ordered := rerank(judge, query, hits, lambda hit: hit.text)) is None:
        return hits, "Not reranked: the judge gave no usable answer."
    return [hit.rescored(was.score, "judge") for hit, was in zip(ordered, hits, strict=True)], None
