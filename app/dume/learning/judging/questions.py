"""The judge's prompts, and the shapes of its answers. No I/O."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from dume.models.judge import Prompt

MAX_CHARACTERS = 1000


class Appraisal(Struct, frozen=True):
    type: Literal["fact", "preference", "decision", "event", "procedure", "chatter"]
    importance: Literal["low", "medium", "high"]


class Relation(Struct, frozen=True):
    newer: Literal["adds", "replaces"]


class Coexistence(Struct, frozen=True):
    at_once: Literal["one", "many"]


class Ranking(Struct, frozen=True):
    best: list[int]


class Lesson(Struct, frozen=True):
    lesson: str


def appraise(note: str) -> Prompt:
    return Prompt(
        'Label the note. "type" is fact, preference, decision, event, procedure, or chatter for '
        'small talk that tells nothing. "importance" is low, medium or high.',
        {"note": note[:MAX_CHARACTERS]},
        (
            ({"note": "The office is in Leeds."}, Appraisal("fact", "medium")),
            ({"note": "Cool, talk soon!"}, Appraisal("chatter", "low")),
            ({"note": "We will drop the iOS app."}, Appraisal("decision", "high")),
            ({"note": "I like short emails."}, Appraisal("preference", "medium")),
            ({"note": "To reset it, hold the button."}, Appraisal("procedure", "medium")),
            ({"note": "Ana visited on Monday."}, Appraisal("event", "low")),
        ),
    )


def relate(older: str, newer: str) -> Prompt:
    return Prompt(
        'If both notes can be true together, "newer" is "adds". If the newer note makes the older '
        'one false, "newer" is "replaces". If in doubt, "adds".',
        {"older": older, "newer": newer},
        (
            ({"older": "Ana plays golf.", "newer": "Ana plays chess."}, Relation("adds")),
            ({"older": "The rent is 900.", "newer": "The rent is 950."}, Relation("replaces")),
            ({"older": "Our CEO is Bo.", "newer": "Our CEO is Ida."}, Relation("replaces")),
            ({"older": "We sell in Peru.", "newer": "We sell in Chile."}, Relation("adds")),
        ),
    )


def coexist(older: str, newer: str) -> Prompt:
    """The question of `relate` from another side, so that one slip cannot retire a memory."""
    return Prompt(
        "The notes give two values for something. Can it have only one value at a time, or many? "
        '"at_once" is "one" or "many". If in doubt, "many".',
        {"notes": [older, newer]},
        (
            ({"notes": ["Bo is 40 years old.", "Bo is 41 years old."]}, Coexistence("one")),
            ({"notes": ["Ida likes figs.", "Ida likes plums."]}, Coexistence("many")),
            ({"notes": ["The shop opens at 8.", "The shop opens at 9."]}, Coexistence("one")),
            ({"notes": ["Ana has been to Oslo.", "Ana has been to Rome."]}, Coexistence("many")),
        ),
    )


def rank(query: str, passages: Sequence[str]) -> Prompt:
    example = {
        "passages": {"1": "Bo sold his bike.", "2": "Ida rides to work.", "3": "Bo's bike is red."},
        "question": "What colour is Bo's bike?",
    }
    numbered = {str(number): text[:MAX_CHARACTERS] for number, text in enumerate(passages, 1)}
    return Prompt(
        'In "best", list the numbers of the passages that answer the question, best first.',
        {"passages": numbered, "question": query[:MAX_CHARACTERS]},
        ((example, Ranking([3])),),
    )


def distil(episodes: Sequence[str]) -> Prompt:
    example = [
        "Upload failed on Monday: the disk was full.",
        "The disk was full again, so the upload failed.",
        "Upload failed, disk full.",
    ]
    return Prompt(
        'In "lesson", say in one sentence what the episodes have in common. Use their own words '
        "and add nothing.",
        {"episodes": [text[:MAX_CHARACTERS] for text in episodes]},
        (({"episodes": example}, Lesson("The upload fails when the disk is full.")),),
    )
