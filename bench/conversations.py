"""How well a gateway on its default settings remembers plain conversation.

    python -m bench.conversations --data FOLDER [--code FOLDER] [--model smollm3-3b.gguf]

Past talk is played as ordinary chats against a scripted upstream. Each question then opens a new,
read-only conversation, and what the upstream was sent is searched for the evidence.

  evidence    BEAM: the mean share of a question's evidence messages of which 20 words in a row
              (or all, if fewer) were added
  update      BEAM's changed facts: the new one was added; `stale`: only the old one was
  noise       the share of unrelated prompts that got a [DUME_RECALL], on the same entities
  preference  PrefEval: 8 words in a row of the preference that a question needs were added, with
              10 and with 50 preferences stated among 40 unrelated chats
  tokens      the mean added to a BEAM question, at 4 bytes each

The peer is FTS5's BM25 over the same pieces, which fills Dume's two budgets on every turn.
With --code, the unrelated prompts are only sent to an entity that has ingested that folder.
With --model, that model only answers 30 of BEAM's changed facts, with and without memory. The data
has no answers, so one counts if it has a number that only the newer message gives.
"""

import argparse
import gzip
import json
import random
import re
import sqlite3
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice, zip_longest
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple, Protocol

import httpx

from bench import servers
from bench.loadkit import rig
from bench.loadkit.report import table
from bench.servers import CHAT
from bench.staleness import REAL, SCRIPTED, Relay
from dume.core.tags import BYTES_PER_TOKEN
from dume.kinds.conversations.cells import split
from dume.search.function_words import STOP_WORDS
from dume.settings import Settings

Json = dict[str, Any]

MESSAGES_A_CHAT = 20
ANSWERED, ANSWER_TOKENS = 30, 40
COLUMNS = ("evidence", "update", "stale", "noise", "preference10", "preference50", "tokens")
NOTE = "[DUME_RECALL]"


class Data(NamedTuple):
    people: list[Json]
    preferences: list[Json]
    unrelated: list[str]

    @classmethod
    def load(cls, folder: Path) -> "Data":
        def rows(pattern: str) -> Iterator[Json]:
            for file in sorted(folder.glob(pattern)):
                data = file.read_bytes()
                yield from map(
                    json.loads,
                    (gzip.decompress(data) if file.suffix == ".gz" else data).splitlines(),
                )

        unrelated = [each["prompt"] for each in rows("unrelated*.jsonl")]
        return cls(list(rows("beam*.jsonl.gz")), list(rows("prefeval*.jsonl")), unrelated)


class Memory(Protocol):
    def hear(self, entity: str, history: Sequence[Json], reply: str) -> None: ...

    def added_to(self, entity: str, question: str) -> str: ...


class Gateway(NamedTuple):
    http: httpx.Client
    relay: Relay

    def hear(self, entity: str, history: Sequence[Json], reply: str) -> None:
        self.relay.scripted_reply = reply
        self._chat(entity, "on", {"model": SCRIPTED, "messages": history})

    def added_to(self, entity: str, question: str) -> str:
        self._chat(entity, "read-only", {"model": SCRIPTED, "messages": [user(question)]})
        sent = "\n".join(each["content"] for each in self.relay.last_prompt)
        return sent.replace(question, "", 1)

    def answer(self, entity: str, question: str, mode: str) -> str:
        messages = [{"role": "system", "content": "Answer in one short sentence."}, user(question)]
        body = {"model": REAL, "messages": messages, "temperature": 0, "max_tokens": ANSWER_TOKENS}
        return str(self._chat(entity, mode, body)["choices"][0]["message"]["content"])

    def _chat(self, entity: str, mode: str, body: Json) -> Any:
        headers = {"x-entity-id": entity, "x-dume-memory": mode}
        return self.http.post(CHAT, json=body, headers=headers).raise_for_status().json()


class PlainBm25:
    def __init__(self) -> None:
        defaults = Settings.model_fields
        budget = defaults["recall_budget"].default + defaults["profile_budget"].default
        self._room = budget * BYTES_PER_TOKEN
        self._tables: dict[str, sqlite3.Connection] = defaultdict(self._new_table)

    def hear(self, entity: str, history: Sequence[Json], reply: str) -> None:
        pieces = [*split(history[-1]["content"]), *split(reply)]
        self._tables[entity].executemany("INSERT INTO pieces VALUES (?)", zip(pieces))

    def added_to(self, entity: str, question: str) -> str:
        wanted = " OR ".join(f'"{each}"' for each in set(words(question)) - STOP_WORDS) or '""'
        best = "SELECT text FROM pieces WHERE pieces MATCH ? ORDER BY rank LIMIT 60"
        added = NOTE
        for (text,) in self._tables[entity].execute(best, (wanted,)):
            if len(f"{added}\n{text}".encode()) <= self._room:
                added += f"\n{text}"
        return "" if added == NOTE else added

    @staticmethod
    def _new_table() -> sqlite3.Connection:
        db = sqlite3.connect(":memory:")
        db.execute("CREATE VIRTUAL TABLE pieces USING fts5(text, tokenize=porter)")
        return db


def user(text: str) -> Json:
    return {"role": "user", "content": text}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.replace("\\n", " ").lower())


def holds(added: str, text: str, run: int) -> bool:
    said, shown = words(text), " ".join(words(added))
    starts = range(max(1, len(said) - run + 1))
    return any(" ".join(said[start : start + run]) in shown for start in starts)


def play(memory: Memory, person: Json) -> str:
    """Returns the entity that has heard all of the person's sittings."""
    entity = uuid.uuid4().hex
    for sitting in person["sittings"]:
        history: list[Json] = []
        for message, following in zip_longest(sitting, sitting[1:]):
            if message["role"] != "user":
                continue
            is_answered = following and following["role"] == "assistant"
            reply = following["content"] if is_answered else "Noted."
            if len(history) >= MESSAGES_A_CHAT:
                history = []
            history.append(user(message["content"]))
            memory.hear(entity, history, reply)
            history.append({"role": "assistant", "content": reply})
    return entity


def texts_of(person: Json) -> dict[int, str]:
    return {each["id"]: each["content"] for sitting in person["sittings"] for each in sitting}


def score_talk(memory: Memory, data: Data) -> Iterator[tuple[str, float]]:
    for number, person in enumerate(data.people):
        entity, texts = play(memory, person), texts_of(person)
        for question in person["questions"]:
            added = memory.added_to(entity, question["question"])
            found = [holds(added, texts[id], 20) for id in question["evidence"]]
            yield "evidence", mean(found)
            yield "tokens", len(added.encode()) / BYTES_PER_TOKEN
            if outdated := question.get("outdated"):
                yield "update", any(found)
                yield (
                    "stale",
                    not any(found) and any(holds(added, texts[id], 20) for id in outdated),
                )
        for prompt in data.unrelated[number :: len(data.people)]:
            yield "noise", NOTE in memory.added_to(entity, prompt)


def score_preferences(memory: Memory, data: Data, a_topic: int) -> Iterator[tuple[str, float]]:
    for number in range(20 // a_topic):
        entity, dice = uuid.uuid4().hex, random.Random(number)
        theirs = [each for each in data.preferences if each["number"] // a_topic == number]
        said = [each["preference"] for each in theirs] + dice.sample(data.unrelated, 40)
        for text in dice.sample(said, len(said)):
            memory.hear(entity, [user(text)], "Noted.")
        for each in theirs:
            added = memory.added_to(entity, each["question"])
            yield f"preference{10 * a_topic}", holds(added, each["preference"], 8)


def scores(memory: Memory, data: Data) -> list[str]:
    values = defaultdict(list)
    preferences = (score_preferences(memory, data, a_topic) for a_topic in (1, 5))
    for some in (score_talk(memory, data), *preferences):
        for name, value in some:
            values[name].append(value)
    return [f"{mean(values[name]):.{0 if name == 'tokens' else 3}f}" for name in COLUMNS]


def code_noise(gateway: Gateway, data: Data, folder: Path) -> float:
    body = {"directory_path": str(folder), "entity_id": folder.name}
    gateway.http.post("/dume/ingest/directory", json=body).raise_for_status()
    return mean(NOTE in gateway.added_to(folder.name, prompt) for prompt in data.unrelated)


def numbers(text: str) -> set[str]:
    return {each.replace(",", "") for each in re.findall(r"\d+(?:[.,]\d+)*", text)}


def answers(gateway: Gateway, data: Data) -> Iterator[list[bool]]:
    """For each question: right without memory, right with it, and outdated with it."""
    for person in data.people:
        entity, texts = play(gateway, person), texts_of(person)
        for question in (each for each in person["questions"] if each.get("outdated")):
            asked = question["question"]
            new, old = (
                numbers(" ".join(texts[id] for id in question[part])) - numbers(asked)
                for part in ("evidence", "outdated")
            )
            if not new - old:
                continue
            replies = [gateway.answer(entity, asked, mode) for mode in ("off", "read-only")]
            print(asked, sorted(new - old), *replies, sep="\n  ", file=sys.stderr, flush=True)
            without, within = map(numbers, replies)
            is_right = bool(within & (new - old))
            yield [
                bool(without & (new - old)),
                is_right,
                not is_right and bool(within & (old - new)),
            ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="BEAM, PrefEval and the prompts")
    parser.add_argument("--code", type=Path, nargs="+", default=[], help="code bases")
    parser.add_argument("--model", type=Path, help="a GGUF file, for llama-server on PATH")
    given = parser.parse_args()
    data = Data.load(given.data)
    if not all(data):
        parser.error("that folder lacks beam*.jsonl.gz, prefeval*.jsonl or unrelated*.jsonl")
    folders = [each.resolve() for each in given.code]
    _, core = rig.isolate()
    with ExitStack() as running:
        relay = Relay(None)
        if given.model:
            relay.llama = running.enter_context(servers.llama(given.model, 2048, core)).http
        url = running.enter_context(servers.scripted(relay.answer))
        env = {"DUME_EMBEDDER": "off", "DUME_INGEST_ROOTS": json.dumps(list(map(str, folders)))}
        gateway = Gateway(running.enter_context(servers.dume(core, env, url)).http, relay)
        if given.model:
            rows = list(islice(answers(gateway, data), ANSWERED))
            counts = [str(sum(column)) for column in zip(*rows, strict=True)]
            heads = ["questions", "right without memory", "right with it", "outdated with it"]
            print(table(heads, [[str(len(rows)), *counts]]))
        elif folders:
            noise = [[each.name, f"{code_noise(gateway, data, each):.3f}"] for each in folders]
            print(table(["code base", "noise"], noise))
        else:
            peers: dict[str, Memory] = {"Dume": gateway, "plain BM25": PlainBm25()}
            print(table(["", *COLUMNS], [[name, *scores(it, data)] for name, it in peers.items()]))


if __name__ == "__main__":
    main()
