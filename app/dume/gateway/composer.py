"""Makes the upstream's prompt of one request: the window, what is recalled, and the plan."""

import asyncio
import logging
from collections.abc import Callable
from contextvars import copy_context
from fnmatch import fnmatchcase
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from dume.access.incoming import Incoming
from dume.core import tags
from dume.core.errors import DumeError, LimitError, StoreError
from dume.core.names import Entity
from dume.gateway import episodes
from dume.gateway.outcomes import notices
from dume.gateway.prompt.excerpts import Excerpt
from dume.gateway.prompt.plan import Found, Offer, Plan, Planner, State
from dume.gateway.prompt.replay import Pins
from dume.gateway.prompt.window import Window, Windows, size_of
from dume.gateway.recalling import Recalling, active_version, has_anything
from dume.gateway.routes import Route
from dume.gateway.services import Services
from dume.gateway.turn.read import Turn
from dume.gateway.upstream.config import Upstream
from dume.kinds.cabinet.briefing import changed_rules, read_briefing, rules_line
from dume.kinds.registers.block import current_entry, read_block
from dume.kinds.registers.history import revised_keys
from dume.records.policy import Author
from dume.store.contract import Snapshot

T = TypeVar("T")

log = logging.getLogger(__name__)

_INLINE_BYTES = 1 << 20
_RECALL_SECONDS = 5  # the index may be busy with a large ingest
_RECALL_SHARE = 0.2  # of a window, kept free for the next turn's recall
_RECALLS_KEPT = 10  # full turns' worth, before a conversation is rendered afresh


async def sized(request: Incoming, work: Callable[[], T]) -> T:
    """Work on a large body leaves the event loop, so that other streams keep flowing."""
    return work() if len(request.body) <= _INLINE_BYTES else await asyncio.to_thread(work)


def _changed_keys(snapshot: Snapshot, entity: Entity, since: int) -> list[str]:
    return [*revised_keys(snapshot, entity, since), *changed_rules(snapshot, entity, since)]


class Composer:
    def __init__(
        self, services: Services, route: Route, request: Incoming, turn: Turn, upstream: Upstream
    ) -> None:
        self._services, self._route, self._request = services, route, request
        self._turn, self._upstream = turn, upstream
        self._runtime, self._settings = services.runtime, services.runtime.settings
        self._tenant = request.grant.tenant
        self._window: Window | None = None
        self.windowed = self._wants_window()
        flavour = f"{route.dialect.name} {upstream.placement} {self.windowed}"
        self.pins = Pins(self._runtime.cache, turn.scope, turn.prompt, flavour)
        self.prompt = turn.prompt  # as it is sent, but for the insertions
        self.found: Found | None = None  # the pin that it continues
        self.revision = 0

    async def compose(self, *, hint: bool) -> Plan:
        if self._upstream.prompt == "pinned":
            self.found = await sized(self._request, self.pins.find)
        known = self.found is not None
        plan = await self._compose(hint, known)
        if self.found and self._window and plan.pin.added_bytes > self._room(self._window):
            # This turn's notes have filled the window.
            self.prompt, self.found, self._window = self._turn.prompt, None, None
            return await self._compose(hint, known)
        return plan

    def _room(self, window: Window) -> int:
        return self._settings.window_budget * tags.BYTES_PER_TOKEN - window.history_bytes

    async def _compose(self, hint: bool, known: bool) -> Plan:
        if self.windowed:
            await self._move_window()
        with self._runtime.store.read(self._tenant) as snapshot:
            state = self._state(snapshot)
            recalling = self._recalling(snapshot, state, fill=self._dropped_any and not known)
            if recalling is None and len(self._request.body) <= _INLINE_BYTES:
                return self._plan(state, hint, None)
        offer = self._offer(await self._recall(recalling), recalling.fill) if recalling else None
        return await sized(self._request, partial(self._plan_anew, hint, offer))

    def dropped_tokens(self) -> int:
        window, items = self._window, self._turn.prompt.items
        dropped = items[window.opening : window.start] if window else []
        size = sum(size_of(item) for item in dropped if item.role != "instructions")
        return size // tags.BYTES_PER_TOKEN

    @property
    def _dropped_any(self) -> bool:
        return self.prompt is not self._turn.prompt

    def _wants_window(self) -> bool:
        """Not where turns could not be stored before they go, nor where the upstream has them."""
        turn, patterns = self._turn, self._settings.window_entities
        mode = self._request.choice("x-dume-history", "full", "window")
        if mode is None and any(fnmatchcase(turn.entity.name, each) for each in patterns):
            mode = "window"
        return (
            (mode or self._upstream.history) == "window" and turn.writable and not turn.prompt.chain
        )

    def _state(self, snapshot: Snapshot) -> State:
        entity, budget = self._turn.entity, self._settings.state_budget
        self.revision = snapshot.revision
        return State(
            read_block(snapshot, entity, budget),
            budget,
            partial(current_entry, snapshot, entity),
            partial(revised_keys, snapshot, entity),
            read_briefing(snapshot, entity),
            partial(read_block, snapshot, entity),
            partial(active_version, snapshot, entity),
            partial(_changed_keys, snapshot, entity),
        )

    def _plan_anew(self, hint: bool, offer: Offer | None) -> Plan:
        with self._runtime.store.read(self._tenant) as snapshot:
            return self._plan(self._state(snapshot), hint, offer)

    def _plan(self, state: State, hint: bool, offer: Offer | None) -> Plan:
        planner = Planner(self.prompt, state, self._upstream, hint)
        told = notices(self._turn.outcomes) + self._turn.notices
        pin, rendering = planner.plan(self.found, told, offer)
        if self.prompt.chain:
            pin = replace(pin, revision=self.revision)
        if self._window is None:
            return Plan(pin, rendering)
        stepped = self._dropped_any and self.found is None
        bare = len(self.prompt.items) if pin.unbound or stepped else pin.bare
        pin = replace(pin, start=self._window.start, bare=bare, unbound=False)
        return Plan(pin, "window" if stepped and rendering in ("first", "lost") else rendering)

    async def _move_window(self) -> None:
        whole, found = self._turn.prompt, self.found
        window, stands = await sized(self._request, self._choose_window)
        if not stands and not await self._store_dropped(window):
            self.windowed, self.found = False, None
            return
        self._window = window
        kept = window.kept(whole)
        gone = len(whole.items) - len(kept)
        self.prompt = self._route.dialect.trimmed(whole, kept) if gone else whole
        self.found = (
            Found(found.pin, found.sent - gone, found.certain - gone) if found and stands else None
        )

    def _choose_window(self) -> tuple[Window, bool]:
        """Also whether it stands where it stood."""
        windows, pin = Windows(self._turn.prompt), self.found and self.found.pin
        budget = self._settings.window_budget * tags.BYTES_PER_TOKEN
        room = budget - self._recall_bytes(fill=False)
        with self._runtime.store.read(self._tenant) as snapshot:
            state = self._state(snapshot)
        flushes = any(each.verb == "flush" for each in self._turn.directives)
        if flushes or (pin and pin.epoch != state.block.epoch):
            return windows.emptied(), False
        if pin and (standing := windows.starting_at(pin.start)).start == pin.start:
            needed = standing.history_bytes + pin.added_bytes
            # Within a tool loop nothing is recalled, so no room need be kept for it.
            if needed <= (room if self._turn.voice else budget):
                return standing, True
        briefing = state.briefing
        head = state.block.text + rules_line(briefing.rules) + briefing.summary + briefing.next_move
        return windows.stepped(budget, room - len((head + tags.HINT).encode())), False

    async def _store_dropped(self, window: Window) -> bool:
        if window.start == window.opening or not self._route.converses:
            return True
        entity, store = self._turn.entity, self._runtime.store

        def store_them() -> None:
            with store.read(self._tenant) as snapshot:
                unstored = episodes.unstored(snapshot, entity, self._turn.prompt, window)
            if unstored:
                author = Author.through(episodes.ORIGIN, self._request.grant)
                self._runtime.records.commit(author, entity, episodes.StoreEpisodes(unstored))

        try:
            await asyncio.to_thread(store_them)
        except (StoreError, LimitError) as error:
            log.error("The whole history was sent, as no turn could be stored: %s", error.message)
            return False
        return True

    def _recalling(self, snapshot: Snapshot, state: State, *, fill: bool) -> Recalling | None:
        turn, registers = self._turn, state.block.left_out > 0
        if turn.voice is None or not self._settings.recall_budget:
            return None
        if not (registers or has_anything(snapshot, turn.entity)) or not (words := turn.asked):
            return None
        whose = (self._runtime, self._tenant, turn.entity)
        room = self._recall_bytes(fill=False)
        return Recalling(*whose, self.prompt, words, registers, self.windowed, fill, room)

    async def _recall(self, recalling: Recalling) -> list[Excerpt]:
        try:
            async with asyncio.timeout(_RECALL_SECONDS):
                recalled = self._services.recalls.submit(copy_context().run, recalling)
                return await asyncio.wrap_future(recalled)
        except (TimeoutError, DumeError) as error:
            log.warning("A turn went without recall: %s", str(error) or "the index is busy.")
            return []

    def _offer(self, excerpts: list[Excerpt], fill: bool) -> Offer:
        a_turn = self._recall_bytes(fill=fill)
        if self._window is None:
            return Offer(excerpts, a_turn, recalled_at_most=_RECALLS_KEPT * a_turn)
        return Offer(excerpts, a_turn, added_at_most=self._room(self._window))

    def _recall_bytes(self, *, fill: bool) -> int:
        settings = self._settings
        share = settings.window_budget if fill else int(settings.window_budget * _RECALL_SHARE)
        tokens = settings.recall_budget if not self.windowed else share
        return (tokens if fill else min(tokens, settings.recall_budget)) * tags.BYTES_PER_TOKEN
