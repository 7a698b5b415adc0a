"""Forgetting, and finding out first what would go."""

from typing import Annotated, ClassVar, Self, cast

from pydantic import Field

from dume.core.comparing import normalised
from dume.core.errors import InvalidError, excerpt
from dume.kinds.registers.kind import ID_PREFIX
from dume.kinds.registers.layered import personal_keys_holding, showing_through
from dume.ops.arguments import KindName, Query
from dume.ops.operation import USE_GLOBAL, Call, Model, Tool, operation
from dume.ops.query import Hits
from dume.ops.query import query as word_search
from dume.ops.recall import Results, search
from dume.records import policy
from dume.records.forget import Forget, ForgetEntity, not_found
from dume.records.journal import Ref
from dume.records.kind import Summary
from dume.records.selection import Selector, Words
from dume.search.excerpts import best_excerpt

MAX_NAMES = 100_000
MAX_LISTED = 1000

_NEAREST = 20

Names = Annotated[list[str] | None, Field(max_length=MAX_NAMES)]


class Candidate(Model):
    columns: ClassVar[tuple[str, ...]] = ("kind", "id", "key", "content", "note")

    kind: KindName
    id: str | None = None
    key: str | None = None  # a register has this in place of an id
    content: str
    note: str | None = None

    @classmethod
    def of(cls, summary: Summary, note: str | None = None) -> Self:
        if summary.id:
            return cls(kind=summary.kind, id=summary.id, content=summary.text, note=note)
        content = f"{summary.key}={summary.text}"
        return cls(kind=summary.kind, key=summary.key, content=content, note=note)


class Forgotten(Model):
    forgotten: int
    preview: list[Candidate] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)


@operation("destroys", route="POST /api/forget", tool=Tool("dume_forget"), command="forget")
def forget(
    call: Call,
    ids: Names = None,
    # A field called `keys` would make `dict()` take the arguments for a mapping.
    named: Annotated[Names, Field(alias="keys")] = None,
    query: Annotated[Query | None, Field(description="Only previews.")] = None,
    dry_run: Annotated[bool, Field(description="Only previews.")] = False,
) -> Forgotten:
    """Forget records of any kind, with their history. Through MCP, they go to the bin."""
    if query and (ids or named):
        raise InvalidError("A `query` only previews. Send it without `ids` and `keys`.")
    if query:
        found = _preview(call, query)
        if _misses_personal(call, Words(query), [], is_unknown=not found.preview):
            found.notes.append(USE_GLOBAL)
        return found
    if ids is None and named is None:
        raise InvalidError("Say what to forget: `ids`, `keys`, or a `query` to preview.")
    change = Forget(tuple(ids or ()), tuple(named or ()))
    if dry_run:
        would = call.runtime.records.rehearse(call.author, call.entity, change)
        return _listing([Candidate.of(each) for each in would.records], not_found(would.unknown))
    outcome = call.commit(change)
    done = outcome.result
    notes = not_found(done.unknown) + outcome.notes
    if _misses_personal(call, None, named or [], is_unknown=bool(done.unknown)):
        notes.append(USE_GLOBAL)
    if done.along:
        notes.append(f"Forgotten along with them: {_first_few(done.along)}.")
    if done.records and not done.for_good:
        notes.append("They are in the bin for 30 days, and the user can restore them.")
    return Forgotten(forgotten=len(done.records), notes=notes)


@operation("destroys", route="POST /api/forget/entity", command="forget-entity")
def forget_entity(
    call: Call, confirm: Annotated[str, Field(description="The entity's name, once more.")]
) -> Forgotten:
    """Erase all that an entity has, for good."""
    if normalised(confirm.strip()) not in (call.entity.name, call.entity.uuid):
        raise InvalidError(
            f"This would erase the entity {excerpt(call.entity.name)}, but `confirm` names "
            f"{excerpt(confirm)}. Nothing was erased.",
            code="not_confirmed",
        )
    outcome = call.commit(ForgetEntity())
    return Forgotten(forgotten=outcome.result, notes=outcome.notes)


def _misses_personal(call: Call, words: Words | None, keys: list[str], *, is_unknown: bool) -> bool:
    """A project's prompts also show personal records, which forgetting there does not reach."""
    layers = call.layers()
    if layers.personal is None:
        return False
    if is_unknown:
        return True
    with call.read() as snapshot:
        if words:
            return bool(personal_keys_holding(snapshot, layers, words))
        shown = {each.key for each in showing_through(snapshot, layers)}
    return not shown.isdisjoint(key.upper() for key in keys)


def _preview(call: Call, query: str) -> Forgotten:
    """Exactly what would go if all of the listed ids and keys were forgotten."""
    words = Words(query)
    for_good = policy.forgets_for_good(call.author)
    notes = []
    with call.read() as snapshot:
        selector = Selector(snapshot, call.entity, call.runtime.kinds, for_good)
        if matches := selector.holding(words):
            return _listing(_candidates(selector, matches, words), [])
    ids, keys = _nearest(call, query)
    with call.read() as snapshot:
        selector = Selector(snapshot, call.entity, call.runtime.kinds, for_good)
        nearest = [ref for refs in selector.named(ids, keys).values() for ref in refs]
        found = _candidates(selector, dict.fromkeys(nearest, ""), words)
    if found:
        notes.append("Nothing holds all of those words. These come nearest.")
    return _listing(found, notes)


def _candidates(selector: Selector, matches: dict[Ref, str], words: Words) -> list[Candidate]:
    # A register is forgotten by its key, which may be a memory's too.
    keys = [each.key for each in selector.select(matches).summaries.values() if not each.id]
    sharing = {ref: key for key, refs in selector.named((), keys).items() for ref in refs}
    selection = selector.select(matches | {ref: "" for ref in sharing if ref not in matches})
    found = [Candidate.of(each, "in the bin") for each in selection.shadowed]
    for ref, summary in selection.summaries.items():
        leader = selection.summaries.get(selection.leaders.get(ref, ref), summary)
        candidate = Candidate.of(summary, None if leader is summary else f"goes with {leader.name}")
        if summary.id and ref in sharing and ref not in matches:
            key = sharing[ref]
            candidate.note = f"has the key {key}; the id {ID_PREFIX}{key} spares it"
        elif matches.get(ref) and not words.are_in(candidate.content):
            candidate.note = f"listed as: {candidate.content[:200]}"
            candidate.content = best_excerpt(matches[ref], words.words)
        found.append(candidate)
    return sorted(found, key=lambda each: each.id is None)


def _nearest(call: Call, query: str) -> tuple[list[str], list[str]]:
    """The ids and keys of what search finds."""
    recalled: Results = search(call, query, _NEAREST)
    hits = cast(Hits, word_search(call, {"query": query, "limit": 10 * _NEAREST})).results
    ids = [each.id for each in recalled.results]
    ids += [hit.source for hit in hits if hit.kind not in ("register", "memory", "document")]
    return ids, [hit.source for hit in hits if hit.kind == "register"]


def _listing(found: list[Candidate], notes: list[str]) -> Forgotten:
    if len(found) > MAX_LISTED:
        notes.append(f"{len(found) - MAX_LISTED:,} more are not listed.")
    notes.append("Nothing was erased. Give the ids or keys of those that should be.")
    return Forgotten(forgotten=0, preview=found[:MAX_LISTED], notes=notes)


def _first_few(summaries: list[Summary]) -> str:
    more = f" and {len(summaries) - 10:,} more" if summaries[10:] else ""
    return ", ".join(each.name for each in summaries[:10]) + more
