"""The I/O around composing: reading the state, recalling, and storing what a window drops."""

import asyncio
import logging
from collections.abc import Callable
from contextvars import copy_context
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dume.access.incoming import Incoming
from dume.core.comparing import normalised
from dume.core.errors import DumeError, LimitError, StoreError
from dume.gateway.capture import store_history
from dume.gateway.downstream import Downstream
from dume.gateway.hearing import Hearing
from dume.gateway.offloading import sized
from dume.gateway.prompt.compose import NO_FINDINGS, Composed, Findings, compose, recall_bytes
from dume.gateway.prompt.edits import Previous
from dume.gateway.prompt.state import NOTHING_QUOTED, Layout, Quoted
from dume.gateway.recalling import QUERY_CHARACTERS, RecallQuery, recall
from dume.gateway.remembering import Earlier
from dume.gateway.saved import Saved
from dume.gateway.services import Services
from dume.gateway.stored_state import StoredState
from dume.gateway.turn.read import Turn, located
from dume.gateway.turn.wishes import Wish
from dume.gateway.upstream.config import Upstream
from dume.kinds.conversations.audience import Audience
from dume.kinds.redacted import RedactedSnapshot
from dume.recall.asking import Asking
from dume.recall.bearing import Occasion
from dume.search import index
from dume.settings import Settings

T = TypeVar("T")

log = logging.getLogger(__name__)

_RECALL_SECONDS = 5  # the index may be busy with a large ingest
_EMBEDDING_SECONDS = 1.5  # a local model may still be loading
_PROFILE_SHARE = 0.15  # of a window


class Prepared(NamedTuple):
    composed: Composed
    revision: int  # of the state that the prompt shows
    saved: Saved
    has_anything_to_recall: bool


def choose_layout(request: Incoming, turn: Turn, upstream: Upstream, settings: Settings) -> Layout:
    may_save = turn.writable and settings.assistant_writes != "off"
    is_for_user = not (turn.prompt.wants_json or turn.speakers.is_subagent)
    window_budget = settings.window_budget * _wants_window(request, turn, upstream, settings)
    profile_budget = settings.profile_budget
    if window_budget:
        profile_budget = min(profile_budget, int(window_budget * _PROFILE_SHARE))
    return Layout(
        state_budget=settings.state_budget,
        recall_budget=settings.recall_budget,
        profile_budget=profile_budget,
        window_budget=window_budget,
        context_tokens=upstream.context_tokens,
        placement=upstream.placement,
        live=upstream.prompt == "live",
        hint=upstream.hint and may_save and is_for_user,
        audience=Audience(turn.person.owner, upstream.is_private_for(turn.prompt.model)),
    )


def _wants_window(request: Incoming, turn: Turn, upstream: Upstream, settings: Settings) -> bool:
    """Not where turns may not be stored before they go, nor where the upstream has them."""
    mode = request.choice("x-dume-history", "full", "window")
    patterns = settings.window_entities
    if mode is None and any(fnmatchcase(turn.entity.name, normalised(each)) for each in patterns):
        mode = "window"
    may_store = turn.writable and not (turn.prompt.chain or turn.is_sealed)
    return (mode or upstream.history) == "window" and may_store


class Preparer(Struct, frozen=True):
    services: Services
    request: Incoming
    turn: Turn
    layout: Layout
    converses: bool  # a request that only counts tokens stores nothing
    wish: Wish | None
    client: Downstream
    is_summed_up: bool  # a notice lists the person's conversations

    async def prepare(self, previous: Previous | None) -> Prepared:
        """Most turns recall nothing, and are composed once."""
        earlier = Earlier(self.turn, self.layout, self.wish)
        prepared = await self._composed(earlier, previous, NO_FINDINGS)
        if prepared.composed.window and not await self._store_history(prepared.composed):
            whole = replace(self, layout=replace(self.layout, window_budget=0))
            return await whole.prepare(None)
        recalled = NO_FINDINGS
        if self.wish == "summary":
            recalled = await self._in_thread(partial(self._statements, earlier)) or recalled
        elif prepared.has_anything_to_recall and self.wish is None and self.turn.asked:
            search = partial(self._recall, prepared, is_known=previous is not None)
            recalled = await self._in_thread(search) or recalled
        if earlier.overflow:
            earlier.chosen = await self._chosen(earlier)
        if not (recalled.excerpts or earlier.overflow):
            return prepared
        final = await self._composed(earlier, previous, recalled)
        if final.composed.window != prepared.composed.window:  # the state changed meanwhile
            return await self.prepare(None)
        return final

    async def _composed(
        self, earlier: Earlier, previous: Previous | None, recalled: Findings
    ) -> Prepared:
        return await sized(self.request, partial(self._compose, earlier, previous, recalled))

    def _compose(self, earlier: Earlier, previous: Previous | None, recalled: Findings) -> Prepared:
        turn, layout, runtime = self.turn, self.layout, self.services.runtime
        tenant, layers = self.request.grant.tenant, turn.layers
        with runtime.store.read(tenant) as snapshot:
            saved = self.services.saved.read(snapshot, tenant, layers)
            for entity in layers.entities if saved.has_folders else ():
                runtime.usage.note(snapshot, tenant, entity.id)
            state = StoredState(snapshot, layers, saved, earlier)
            composed = compose(turn, state, layout, previous, recalled)
            if self.is_summed_up:
                composed = composed._replace(edits=replace(composed.edits, quotes_turns=True))
            may_recall = turn.voice is not None and layout.recall_budget > 0
            has_anything = may_recall and (composed.drops_turns or state.has_more())
            return Prepared(composed, state.revision, saved, has_anything)

    def _recall(self, prepared: Prepared, *, is_known: bool) -> Findings:
        turn, runtime, tenant = self.turn, self.services.runtime, self.request.grant.tenant
        if prepared.composed.drops_turns and not turn.conversation:  # it was stored only just now
            with runtime.store.read(tenant) as snapshot:
                turn = located(turn, snapshot)
        occasion = Occasion(
            Asking.of(turn.sought[-QUERY_CHARACTERS:]),
            turn.speakers.is_later_turn,
            turn.conversation,
            is_windowed=self.layout.window_budget > 0,
            fills_window=prepared.composed.drops_turns and not is_known,
        )
        room = recall_bytes(self.layout)
        query = RecallQuery(occasion, self.layout.audience, room, prepared.saved.block.left_out > 0)
        excerpts = recall(runtime, tenant, turn.layers, query)
        for each in excerpts:  # which spares reading them again, unless the entity has changed
            prepared.saved.note_version(each.id, each.version)
        return Findings(excerpts, occasion.fills_window)

    def _statements(self, earlier: Earlier) -> Findings:
        with self.services.runtime.store.read(self.request.grant.tenant) as snapshot:
            return Findings(earlier.statements(RedactedSnapshot(snapshot)))

    async def _chosen(self, earlier: Earlier) -> Quoted:
        """By meaning if an embedder is quick enough, and otherwise by words."""

        def by_meaning() -> Quoted | None:
            recall = self.services.runtime.recall
            # What is said to a private upstream goes to no hosted embedder.
            if not recall.may_embed(is_private=self.layout.audience.hears_private):
                return None
            return earlier.choose(partial(recall.nearness, earlier.question))

        chosen = await self._in_thread(by_meaning, _EMBEDDING_SECONDS)
        return chosen or await self._in_thread(partial(earlier.choose, None)) or NOTHING_QUOTED

    async def _in_thread(self, work: Callable[[], T], seconds: float = _RECALL_SECONDS) -> T | None:
        context = copy_context()
        context.run(index.patience.set, seconds)
        try:
            async with asyncio.timeout(seconds):
                found = self.services.recalls.submit(context.run, work)
                return await asyncio.wrap_future(found)
        except (TimeoutError, DumeError) as error:
            cause = str(error) or "the index or the embedder is busy."
            log.warning("A turn went without some of its memory: %s", cause)
        except Exception:
            log.exception("A turn went without some of its memory.")
        self.client.degrade("recall-unavailable")
        return None

    async def _store_history(self, composed: Composed) -> bool:
        """False if it could not be stored, and so must not be dropped."""
        if not (composed.drops_turns and self.converses) or composed.window_stands:
            return True
        hearing = Hearing(self.turn, self.request, self.layout.audience.hears_private)
        try:
            await asyncio.to_thread(store_history, self.services.runtime, hearing)
        except (StoreError, LimitError) as error:
            log.error("The whole history was sent, as no turn could be stored: %s", error.message)
            return False
        return True
