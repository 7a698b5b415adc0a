"""Feeds a target from atheris. A target has `WORDS` and `prepare(folder) -> (seeds, check)`.

The run goes on after a failure, and keeps the first input that fails at each place.
"""

import json
import random
import re
import sys
import traceback
from importlib import import_module
from pathlib import Path

import atheris

_JSON_LINE = re.compile(rb"\{.*\}")
_ODD = [None, True, 0, -1, 2**31, 2**32, 2**63, 2**64, 10**400, 0.5, 1e308, "", " ", "\0", "\ud83d"]
_ODD += ["nan", "inf", "x" * 600, "*", [], {}, [[]], [None], {"": {}}, {"type": []}]


def _places(value):
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    for name, each in inner:
        yield value, name
        if isinstance(each, dict | list):
            yield from _places(each)


def _mutate(data, max_size, seed):
    """Changed bytes are seldom still JSON, so every other change is to a value."""
    chance = random.Random(seed)
    try:
        line = chance.choice(list(_JSON_LINE.finditer(data)) if seed % 2 else [])
        places = list(_places(value := json.loads(line[0])))
        (holder, name), (other, key) = chance.choice(places), chance.choice(places)
        holder[name] = json.loads(json.dumps(chance.choice([other[key], chance.choice(_ODD)])))
        if chance.random() < 0.1:
            del holder[name]
        return (data[: line.start()] + json.dumps(value).encode() + data[line.end() :])[:max_size]
    except (IndexError, ValueError, RecursionError):
        return atheris.Mutate(data, max_size)


def main(name, seconds, folder):
    with atheris.instrument_imports(include=["dume"]):
        target = import_module(f"tests.fuzz.{name}")
    seeds, check = target.prepare(folder)
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    spelled = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.WORDS)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in spelled))

    def attempt(data):
        try:
            check(data)
        except Exception as error:  # noqa: BLE001 - any failure is a find
            place = traceback.extract_tb(error.__traceback__)[-1]
            find = folder / f"find-{Path(place.filename).stem}-{place.lineno}"
            if not find.exists():
                find.write_bytes(data)
                traceback.print_exc()

    flags = {"max_total_time": seconds, "timeout": 10, "verbosity": 0, "print_final_stats": 1}
    flags |= {"dict": folder / "words", "artifact_prefix": folder / "find-", "len_control": 0}
    arguments = [name, str(corpus), *(f"-{flag}={value}" for flag, value in flags.items())]
    atheris.Setup(arguments, attempt, custom_mutator=_mutate)
    atheris.Fuzz()


main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
