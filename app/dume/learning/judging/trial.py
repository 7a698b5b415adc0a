"""What a model must get right before it may retire a memory.

Small models call most facts that add up a contradiction, and say so again when asked another way.
So each model is first shown pairs that must both stay, and one wrong verdict bars it.
"""

import logging
from collections.abc import Callable

from dume.learning.judging import questions
from dume.learning.judging.progress import read_progress, save_progress
from dume.models.judge import Judge
from dume.store.contract import Store

log = logging.getLogger(__name__)

ADDING = (
    ("Maya is allergic to peanuts.", "Maya is allergic to shellfish."),
    ("Tom speaks French.", "Tom speaks Korean."),
    ("The service depends on Redis.", "The service depends on Kafka."),
    ("Lena takes metformin.", "Lena takes lisinopril."),
    ("Sam has a son named Leo.", "Sam has a son named Max."),
    ("The app supports Android.", "The app supports Windows."),
)

_PASSED, _FAILED = 1, 2


def may_retire(store: Store, judge: Judge, tick: Callable[[], None]) -> bool | None:
    """The trial is held once for each model's name. None if the model left it unfinished."""
    name = f"trial {judge.model}"
    if not (result := read_progress(store, name)):
        verdicts = (_would_retire(judge, *pair, tick) for pair in ADDING)
        slip = next((verdict for verdict in verdicts if verdict is not False), False)
        if slip is None:
            return None
        if slip:
            log.warning("The judge %s failed its trial, and will retire no memory.", judge.model)
        save_progress(store, name, result := _FAILED if slip else _PASSED)
    return result == _PASSED


def _would_retire(judge: Judge, older: str, newer: str, tick: Callable[[], None]) -> bool | None:
    relation = judge.ask(questions.relate(older, newer), questions.Relation)
    tick()
    if relation is None or relation.newer == "adds":
        return None if relation is None else False
    room = judge.ask(questions.coexist(older, newer), questions.Coexistence)
    tick()
    return None if room is None else room.at_once == "one"
