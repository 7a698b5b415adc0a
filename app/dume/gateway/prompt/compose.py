"""The one pure function from a turn to the edits that make its prompt."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dume.core import tags
from dume.gateway.prompt import updates
from dume.gateway.prompt.edits import Previous, PromptEdits, Rendering
from dume.gateway.prompt.excerpts import Excerpt, moment_of
from dume.gateway.prompt.plan import Offer, Planner
from dume.gateway.prompt.state import Layout, State
from dume.gateway.prompt.window import Window, Windows
from dume.gateway.turn.read import Turn
from dume.gateway.turn.speakers import reply_directives
from dume.kinds.cabinet.briefing import rules_line
from dume.wire.prompt import Prompt, strings_in
from dume.wire.reply import Reply

_RECALL_SHARE = 0.2  # of a window, kept free for the next turn's recall
_RECALLS_KEPT = 10  # full turns' worth, before a conversation is rendered afresh


class Findings(NamedTuple):
    """Of automatic recall."""

    excerpts: Sequence[Excerpt] = ()  # best first
    fills_window: bool = False  # there is no cache to protect, so they may take all the room left


class Composed(NamedTuple):
    prompt: Prompt  # as it is sent, but for the edits
    edits: PromptEdits
    rendering: Rendering
    carried: int = 0  # so many of the insertions were in the request before, too
    window: Window | None = None
    window_stands: bool = False  # where it stood for the request before

    @property
    def is_untouched(self) -> bool:
        edits = self.edits
        return not (edits.insertions or edits.unbound or edits.strip_thinking_before or self.window)

    @property
    def drops_turns(self) -> bool:
        return self.window is not None and self.window.start > self.window.opening


NO_FINDINGS = Findings()


def compose(
    turn: Turn,
    state: State,
    layout: Layout,
    previous: Previous | None,
    recalled: Findings = NO_FINDINGS,
) -> Composed:
    if not layout.window_budget:
        return _compose_whole(turn, state, layout, previous, recalled)
    window, stands = _place_window(turn, state, layout, previous)
    composed = _compose_window(turn, state, layout, previous if stands else None, recalled, window)
    if stands and composed.edits.added_bytes > _room_beside(window, layout):
        return compose(turn, state, layout, None, recalled)  # this turn's notes have filled it
    return composed


def recall_bytes(layout: Layout) -> int:
    """What recall may add to an ordinary turn."""
    budget = layout.recall_budget
    if layout.window_budget:
        budget = min(budget, int(layout.window_budget * _RECALL_SHARE))
    return budget * tags.BYTES_PER_TOKEN


def after_reply(edits: PromptEdits, reply: Reply) -> PromptEdits:
    """For a chain, whose next request will not show what the reply said."""
    said = updates.dictated_entries(reply_directives(reply.text))
    if reply.compacts:  # its summary may have kept any earlier value
        edits = replace(edits, shown={}, partial=True)
    return replace(edits, replied=said)


def _compose_whole(
    turn: Turn, state: State, layout: Layout, previous: Previous | None, recalled: Findings
) -> Composed:
    prompt, a_turn = turn.prompt, recall_bytes(layout)
    offer = Offer(_unseen(recalled, prompt), a_turn, recalled_at_most=_RECALLS_KEPT * a_turn)
    edits, rendering = Planner(prompt, state, layout).plan(previous, turn.notices, offer)
    if edits.unbound and not prompt.chain and not turn.dialect.can_unbind_thinking(prompt.body):
        edits = replace(edits, unbound=False, strip_thinking_before=len(prompt.items))
    return Composed(prompt, edits, rendering, _carried(previous, rendering))


def _compose_window(
    turn: Turn,
    state: State,
    layout: Layout,
    previous: Previous | None,
    recalled: Findings,
    window: Window,
) -> Composed:
    kept = window.kept(turn.prompt)
    gone = len(turn.prompt.items) - len(kept)
    prompt = turn.dialect.trimmed(turn.prompt, kept) if gone else turn.prompt
    if previous:
        previous = Previous(previous.edits, previous.sent - gone, previous.certain - gone)
    room = _room_beside(window, layout)
    a_turn = room if recalled.fills_window else recall_bytes(layout)
    offer = Offer(_unseen(recalled, prompt), a_turn, added_at_most=room)
    edits, rendering = Planner(prompt, state, layout).plan(previous, turn.notices, offer)
    has_stepped = gone > 0 and previous is None
    if edits.unbound or has_stepped:
        edits = replace(edits, unbound=False, strip_thinking_before=len(prompt.items))
    if has_stepped and rendering in ("first", "lost"):
        rendering = "window"
    edits = replace(edits, window_start=window.start)
    carried = _carried(previous, rendering)
    return Composed(prompt, edits, rendering, carried, window, window_stands=previous is not None)


def _place_window(
    turn: Turn, state: State, layout: Layout, previous: Previous | None
) -> tuple[Window, bool]:
    """Also whether it stands where it stood."""
    budget = layout.window_budget * tags.BYTES_PER_TOKEN
    windows = Windows(turn.speakers, budget)
    room = budget - recall_bytes(layout)
    before = previous.edits if previous else None
    if turn.asks_to("flush") or (before and before.epoch != state.block.epoch):
        return windows.emptied(), False
    if before and (standing := windows.starting_at(before.window_start)):
        needed = standing.history_bytes + before.added_bytes
        # Within a tool loop nothing is recalled, so no room need be kept for it.
        if standing.start == before.window_start and needed <= (room if turn.voice else budget):
            return standing, True
    briefing = state.briefing
    opening = state.block.text + rules_line(briefing.rules) + briefing.summary + briefing.next_move
    return windows.stepped(room - state.profile.room - len((opening + tags.HINT).encode())), False


def _room_beside(window: Window, layout: Layout) -> int:
    return layout.window_budget * tags.BYTES_PER_TOKEN - window.history_bytes


def _carried(previous: Previous | None, rendering: Rendering) -> int:
    return len(previous.edits.insertions) if previous and rendering == "pinned" else 0


def _unseen(recalled: Findings, prompt: Prompt) -> list[Excerpt]:
    return list(_not_in(recalled.excerpts, prompt)) if recalled.excerpts else []


def _not_in(excerpts: Sequence[Excerpt], prompt: Prompt) -> Iterator[Excerpt]:
    shown = "\n".join(strings_in([item.message for item in prompt.items]))
    statements = sorted([each for each in excerpts if each.nature == "statement"], key=moment_of)
    newest = {each.text.strip("… \n"): each for each in statements}
    texts = set(newest)
    for excerpt in excerpts:
        text = excerpt.text.strip("… \n")
        if excerpt.nature == "statement":
            if newest[text] is excerpt:
                yield replace(excerpt, is_shown=text in shown)
        elif text not in texts and (excerpt.key or text not in shown):
            texts.add(text)
            yield excerpt
