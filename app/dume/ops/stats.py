"""An entity's telemetry: its totals, its conversations and its recent turns."""

from collections import ChainMap, Counter
from collections.abc import Callable, Mapping
from functools import cache, partial
from http import HTTPStatus
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta
from pydantic import Field

from dume.core.names import Entity
from dume.ops.arguments import Limit
from dume.ops.operation import Call, Model, operation
from dume.ops.paging import Cursor, Page, place_in, take_page
from dume.projects.layers import Layers
from dume.records import proposals
from dume.store.contract import Snapshot
from dume.telemetry.records import HANDOFF_SHARE, HUNG_UP, TurnRecord, Words, read_words

_Natural = Annotated[int, Meta(ge=0, le=2**63 - 1)]

_MICROSECONDS = 1e6
_REASONS = {
    "first": "It is the conversation's first turn.",
    "pinned": "It extends the prompt of the turn before, so the upstream's cache can hold.",
    "lost": "No earlier turn was found: the history was edited, began elsewhere or expired.",
    "live": "This upstream is set to render every prompt afresh.",
    "flushed": "The entity was flushed, or something was forgotten.",
    "budget": "Earlier notes outgrew their budget, so the prompt was made afresh.",
    "context": "The prompt overflows the upstream's context, so the block was placed anew.",
    "outdated": "A memory that was recalled earlier has since changed or gone.",
    "window": "The window moved on.",
    "off": "Memory was off for this request.",
    "": "The request ended before its prompt was made.",
}


class Tokens(Model):
    tokens_in: int = Field(description="The whole prompt, with its cached part.")
    tokens_out: int = Field(description="The reply.")
    tokens_cached: int = Field(description="What the upstream read from its prompt cache.")
    tokens_added: int = Field(description="An estimate of Dume's own text in the prompt.")
    tokens_saved: int = Field(description="An estimate of what window mode left out.")
    estimated: bool = Field(
        description="The upstream gave no `usage`. A streamed Chat Completion has it only if the "
        "client sets `stream_options.include_usage`."
    )


class Runway(Model):
    """As of the newest reply. Only `context_used` is known without `context_tokens`."""

    context_used: int | None = Field(
        default=None, description="In plus out, on the newest answered turn."
    )
    context_tokens: int | None = None
    runway: int | None = Field(default=None, description="What that leaves of `context_tokens`.")
    handoff_due: bool = False


class ConversationStats(Runway, Tokens):
    columns: ClassVar[tuple[str, ...]] = (
        *("conversation", "updated", "turns", "tokens_in", "tokens_out", "tokens_cached"),
        *("tokens_added", "tokens_saved", "runway", "estimated"),
    )

    conversation: str
    created: float
    updated: float
    turns: int
    estimated_turns: int


class Stats(Tokens):
    entity_id: str
    turns: int
    estimated_turns: int
    conversation_count: int
    conversations: list[ConversationStats]


class Addition(Model):
    message: int | None = Field(
        description="The index of the message that it joined; null for the instructions."
    )
    text: str
    new: bool = Field(description="If false, it is replayed from an earlier turn.")


# The last four are what can become of one that was held.
Fate = Literal[
    "committed", "refused", "dropped", "held", "approved", "rejected", "replaced", "withdrawn"
]
Ending = Literal["answered", "cut short", "broke off", "abandoned", "failed"]


class DirectiveOutcome(Model):
    origin: Literal["human", "assistant"]
    subject: str
    committed: bool  # at once, or by a later approval
    fate: Fate
    remark: str
    proposal_id: str | None

    def __str__(self) -> str:
        return f"{self.subject} {self.fate}"


class Request(Runway, Tokens):
    columns: ClassVar[tuple[str, ...]] = (
        *("timestamp", "conversation", "api", "status", "ending", "duration_ms", "prompt"),
        *("tokens_in", "tokens_out", "tokens_added", "estimated", "directives"),
    )

    id: int
    timestamp: float
    conversation: str
    api: str
    model: str
    status: int = Field(
        description="The HTTP status, or 499 if the client left before there was one."
    )
    streamed: bool
    complete: bool = Field(description="The model's reply came to its end.")
    ending: Ending
    cause: str = Field(
        description="Why it was not answered, for as long as the turn's text is kept."
    )
    duration_ms: float = Field(description="The whole turn.")
    prepare_ms: float = Field(description="Until the upstream was called.")
    upstream_ms: float = Field(description="From then until its headers came.")
    prompt: str = Field(description="As `X-Dume-Prompt`, which `prompt_reason` explains.")
    prompt_reason: str
    committed: int
    rejected: int
    held: int
    added: list[Addition] | None = Field(
        description="What Dume put in the prompt. It is null once that text has expired or "
        "anything was forgotten, and for a colleague's turn."
    )
    directives: list[DirectiveOutcome] | None = Field(
        description="Each directive with its `fate`. It is null when `added` is."
    )


class Requests(Page):
    requests: list[Request]


@operation("reads", route="GET /api/stats", command="stats")
def read_stats(call: Call, limit: Limit = 20) -> Stats:
    """Show the tokens that the entity and its latest conversations have used."""
    from dume.telemetry.turns import list_conversations, sum_turns

    scope = call.grant.tenant + call.entity.id
    (count, sums), found = call.runtime.telemetry.read(
        lambda db: (sum_turns(db, scope), list_conversations(db, scope, limit))
    )
    conversations = [
        ConversationStats(
            conversation=each.id,
            created=each.first_at / _MICROSECONDS,
            updated=each.last_at / _MICROSECONDS,
            estimated=each.sums.estimated_turns > 0,
            **each.sums._asdict(),
            **_runway(each.answered),
        )
        for each in found
    ]
    return Stats(
        entity_id=call.entity.name,
        estimated=sums.estimated_turns > 0,
        conversation_count=count,
        conversations=conversations,
        **sums._asdict(),
    )


@operation("reads", route="GET /api/requests", command="requests")
def list_requests(
    call: Call,
    conversation: Annotated[
        str | None, Field(pattern=r"^[0-9a-f]{16}$", description="Only this conversation.")
    ] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Requests:
    """List the entity's recent turns, newest first, with what Dume added to each."""
    from dume.telemetry.turns import list_turns

    scope = call.grant.tenant + call.entity.id
    last = place_in(cursor, tuple[_Natural, _Natural])
    start = (last[0], last[1] - 1) if last else None
    found = call.runtime.telemetry.read(
        lambda db: list_turns(db, scope, conversation, start, limit + 1)
    )
    page, more = take_page(found, limit, lambda turn: (turn[1].at, turn[0]))
    layers = call.layers()
    with call.read() as snapshot:
        fates = cache(partial(_fates, snapshot, layers))
        listed = [_request(id, each, _words(call, snapshot, each), fates) for id, each in page]
    return Requests(count=len(page), next_cursor=more, requests=listed)


def _fates(snapshot: Snapshot, layers: Layers) -> Mapping[str, str]:
    return ChainMap(*(dict(proposals.fates(snapshot, entity)) for entity in layers.entities))


def _words(call: Call, snapshot: Snapshot, record: TurnRecord) -> Words | None:
    """Forgetting empties the conversation cache only on the node where it is done."""
    words = read_words(call.runtime.cache, record)
    if not (words and record.words):
        return words
    layers = Layers(call.entity, Entity("", words.personal) if words.personal else None)
    is_own = not words.owner or call.viewers.includes(words.owner, is_private=True)
    is_reached = is_own and all(map(call.grant.reaches, layers.entities))
    return words if is_reached and words.forgot == layers.forgot_at(snapshot) else None


def _request(
    id: int, record: TurnRecord, words: Words | None, fates: Callable[[], Mapping[str, str]]
) -> Request:
    outcomes = _outcomes(words, fates) if words else None
    cause = words.cause if words else ""
    settled = Counter(each.fate for each in outcomes or ())
    times = ("duration_ms", "prepare_ms", "upstream_ms")
    rounded = {name: round(getattr(record, name), 1) for name in times}
    return Request(
        **record._asdict() | rounded | _runway(record),
        id=id,
        timestamp=record.at / _MICROSECONDS,
        ending=_ending(record, cause),
        cause=cause,
        prompt=record.rendering,
        prompt_reason=_REASONS.get(record.rendering, ""),
        committed=record.human_committed + record.assistant_committed + settled["approved"],
        rejected=record.human_rejected + record.assistant_rejected + settled["rejected"],
        held=settled["held"],
        added=_additions(words) if words else None,
        directives=outcomes,
    )


def _ending(record: TurnRecord, cause: str) -> Ending:
    if record.status == HUNG_UP:
        return "abandoned"
    if record.status >= HTTPStatus.MULTIPLE_CHOICES:
        return "failed"
    if not record.complete:
        return "broke off"
    return "cut short" if cause else "answered"


def _runway(record: TurnRecord | None) -> dict[str, Any]:
    used = record.tokens_in + record.tokens_out if record else 0
    if not (record and used and record.context_tokens):
        return {"context_used": used or None, "context_tokens": None}
    return {
        "context_used": used,
        "context_tokens": record.context_tokens,
        "runway": max(record.context_tokens - used, 0),
        "handoff_due": used > HANDOFF_SHARE * record.context_tokens,
    }


def _additions(words: Words) -> list[Addition] | None:
    if words.insertions is None:
        return None
    return [
        Addition(
            message=each.slot - 1 if each.slot else None, text=each.text, new=at >= words.carried
        )
        for at, each in enumerate(words.insertions)
    ]


def _outcomes(words: Words, fates: Callable[[], Mapping[str, str]]) -> list[DirectiveOutcome]:
    found = []
    for origin, outcomes in (("human", words.human), ("assistant", words.assistant)):
        for subject, first_fate, remark, proposal_id in outcomes:
            fate = fates().get(proposal_id, "withdrawn") if proposal_id else first_fate
            fields = {
                "origin": origin,
                "subject": subject,
                "committed": fate in ("committed", "approved"),
                "fate": fate,
                "remark": remark,
                "proposal_id": proposal_id or None,
            }
            found.append(DirectiveOutcome.model_validate(fields))
    return found
