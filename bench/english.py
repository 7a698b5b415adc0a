"""Text that every machine has: the standard library's docstrings, and made-up words."""

import ast
import random
import re
import sysconfig
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_SENTENCE = re.compile(r"(?<![^ ])[A-Z][a-z]*(?:,? [A-Za-z'-]+){5,30}\.(?![^ ])")
_NOT_PROSE = {"site-packages", "test", "tests", "idle_test", "encodings"}
_QUESTIONS = ("What did we decide about {}?", "How should I handle {}?", "Can you explain {}?")
_RANKS = range(30, 30_000)  # the commoner ones would be stop words
_MADE_UP = [f"w{rank}" for rank in _RANKS]
_ZIPF = list(accumulate(1 / rank for rank in _RANKS))


def made_up_words(dice: random.Random, count: int) -> str:
    """They follow Zipf's law."""
    return " ".join(dice.choices(_MADE_UP, cum_weights=_ZIPF, k=count))


@cache
def sentences() -> list[str]:
    found: set[str] = set()
    root = Path(sysconfig.get_path("stdlib"))
    for file in root.rglob("*.py"):
        if _NOT_PROSE.isdisjoint(file.relative_to(root).parts):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, _DOCUMENTED) and (text := ast.get_docstring(node)):
                    found.update(_SENTENCE.findall(" ".join(text.split())))
    return sorted(found)


def passages(seed: int, length: int) -> Iterator[str]:
    """Each of so many sentences."""
    dice = random.Random(seed)
    while True:
        yield " ".join(dice.choices(sentences(), k=length))


def human_turns(seed: int) -> Iterator[str]:
    """Half ask about four words in a row of some sentence, and half state one."""
    dice = random.Random(seed)
    while True:
        words = dice.choice(sentences()).rstrip(".").split()
        start = dice.randrange(len(words) - 3)
        yield dice.choice(_QUESTIONS).format(" ".join(words[start : start + 4]))
        yield dice.choice(sentences())
