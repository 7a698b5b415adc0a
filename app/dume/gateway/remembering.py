"""The profile and the handoff: what a prompt is told of earlier conversations, without a search."""

from propcache import cached_property

from dume.core import tags
from dume.core.moments import local_day
from dume.gateway.prompt.excerpts import Excerpt
from dume.gateway.prompt.state import NOTHING_QUOTED, Layout, Quoted
from dume.gateway.saved import Saved
from dume.gateway.turn.privacy import without_private
from dume.gateway.turn.read import Turn
from dume.gateway.turn.wishes import Wish
from dume.kinds.cabinet.wording import utf8_size
from dume.kinds.conversations.audience import seen_by
from dume.kinds.conversations.handoff import Progress, newest_handoff
from dume.recall.opening import (
    HANDOFF_BYTES,
    Candidate,
    all_fit,
    candidates_for,
    handoff_of,
    profile_of,
)
from dume.recall.profile import Nearness
from dume.store.contract import Snapshot

_QUESTION_CHARACTERS = 2000
_NOTHING_TO_CONTINUE = "Dume has no earlier conversation or handoff here. Tell the user."


class Earlier:
    """What one request may be told. Its methods take a snapshot without secrets."""

    def __init__(self, turn: Turn, layout: Layout, wish: Wish | None) -> None:
        self._turn = turn
        self._layout = layout
        self._wish = wish
        self._room = layout.profile_budget * tags.BYTES_PER_TOKEN
        # Choosing among too many statements is slow, so it is left to the caller, in a thread.
        self.overflow: list[Candidate] = []
        self.chosen = NOTHING_QUOTED

    @cached_property
    def question(self) -> str:
        """The conversation's first words."""
        speakers = self._turn.speakers
        slots = range(speakers.first_slot, len(speakers.prompt.items))
        first = next(filter(None, map(speakers.asked, slots)), "")
        return without_private(first)[-_QUESTION_CHARACTERS:]

    def profile(self, snapshot: Snapshot, saved: Saved) -> Quoted:
        turn = self._turn
        if not self._room or turn.is_side or turn.speakers.is_subagent or self._wish == "forget":
            return NOTHING_QUOTED
        last = saved.profile
        if last and last[0] == self._layout:
            return last[1]
        candidates = self._candidates(snapshot)
        if not candidates or all_fit(candidates, self._room):
            profile = _quoted_profile(candidates, "", self._room)
            saved.profile = self._layout, profile
            return profile
        self.overflow = candidates
        current = {(each.statement.id, each.version) for each in candidates}
        chosen = self.chosen if current.issuperset(self.chosen.versions.items()) else NOTHING_QUOTED
        return chosen._replace(room=self._room)

    def choose(self, nearness: Nearness | None) -> Quoted:
        return _quoted_profile(self.overflow, self.question, self._room, nearness)

    def handoff(self, snapshot: Snapshot) -> Quoted:
        if self._wish != "go on":
            return NOTHING_QUOTED
        room = HANDOFF_BYTES
        if self._layout.window_budget:
            room = min(room, self._layout.window_budget * tags.BYTES_PER_TOKEN // 4)
        return _handoff_for(seen_by(self._layout.audience, snapshot), self._turn, room)

    def statements(self, snapshot: Snapshot) -> list[Excerpt]:
        """All that the profile chooses from, the newest first, for a summary of the person."""
        newest = sorted(self._candidates(snapshot), key=lambda each: -each.statement.order)
        return [
            Excerpt(
                statement.id,
                statement.text,
                local_day(statement.order),
                order=int(statement.order * 1e6),
                version=version,
                nature="statement",
            )
            for statement, version in newest
        ]

    def _candidates(self, snapshot: Snapshot) -> list[Candidate]:
        turn = self._turn
        return candidates_for(snapshot, turn.layers, turn.person.owner, self._layout.audience)


def _quoted_profile(
    candidates: list[Candidate], question: str, room: int, nearness: Nearness | None = None
) -> Quoted:
    text, versions = profile_of(candidates, question, room, nearness)
    return Quoted(text, versions, utf8_size(text))


def _handoff_for(snapshot: Snapshot, turn: Turn, room: int) -> Quoted:
    """In the middle of its own work, "where were we?" is about the conversation itself."""
    own = turn.conversation
    is_ordered = turn.asks_to("continue")
    besides = own if is_ordered or not turn.speakers.is_later_turn else b""
    handoff = newest_handoff(snapshot, turn.entity, turn.person.owner, besides=besides)
    if handoff is None:
        return Quoted(tags.notice([_NOTHING_TO_CONTINUE])) if is_ordered else NOTHING_QUOTED
    if isinstance(handoff, Progress) and handoff.key == own:
        return NOTHING_QUOTED
    return Quoted(*handoff_of(handoff, room))
