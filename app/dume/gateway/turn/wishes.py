"""What a human's turn asks of memory itself, by a directive or in plain words. No I/O."""

from typing import Literal

from dume.gateway.turn.read import Turn
from dume.recall.cues.matching import asks_to_forget, asks_to_go_on, asks_to_resume
from dume.recall.profile import is_about_the_speaker

Wish = Literal["go on", "forget", "summary"]


def wish_of(turn: Turn) -> Wish | None:
    if turn.said and turn.asks_to("continue"):
        return "go on"
    slot = turn.speakers.newest_slot
    wish = _wish_in(turn, turn.speakers.asked(slot)) if turn.voice and slot else None
    return wish if wish and turn.asked else None  # the second test is dearer, and seldom needed


def _wish_in(turn: Turn, words: str) -> Wish | None:
    if asks_to_forget(words):
        return "forget"
    if goes_on_from_another(turn, words):
        return "go on"
    return "summary" if is_about_the_speaker(words) else None


def goes_on_from_another(turn: Turn, words: str) -> bool:
    """A bare "continue" means that only where there is nothing else to continue."""
    if asks_to_go_on(words):
        return True
    return asks_to_resume(words) and len(turn.marks.slots) == 1 and not turn.prompt.chain
