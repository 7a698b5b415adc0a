"""Recall's quality on public data, and its speed on a large entity, each beside plain peers.

    python -m bench.recall --data FOLDER [--no-model]
    python -m bench.recall --scale [100000]

FOLDER holds `locomo*.json` and `fact-updates*.jsonl`. Dume is written and asked through the
operations behind `POST /api/memories` and `POST /api/recall`. The peers are FTS5's BM25 without
the query's stop words, and its reciprocal rank fusion with the same model's vectors.
"""

import argparse
import json
import re
import sqlite3
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.recall_parts import BareWords, add, ask, opened
from bench.recall_scale import measure_scale
from dume.models.embedder import Embedder, open_embedder
from dume.runtime import Runtime
from dume.settings import Settings

K = 10
FUSED, FUSION_DAMPING = 100, 60
EVIDENCE, CURRENT = "evidence recall@10", "current first"
LEXICAL, HYBRID = "Dume, no model", "Dume, MiniLM"


class Question(NamedTuple):
    text: str
    wanted: list[int | None]  # places among the memories; None for a turn that does not exist


class Case(NamedTuple):
    measure: str
    memories: list[dict[str, Any]]
    questions: list[Question]


def conversations(folder: Path) -> Iterator[Case]:
    for file in sorted(folder.glob("locomo*.json")):
        for sample in json.loads(file.read_bytes()):
            turns = dict(turns_of(sample["conversation"]))
            places = {name: place for place, name in enumerate(turns)}
            questions = [
                Question(each["question"], [places.get(name) for name in sorted(set(evidence))])
                for each in sample["qa"]
                if each["category"] <= 4
                and (evidence := re.findall(r"[^\s;]+", " ".join(each["evidence"])))
            ]
            yield Case(EVIDENCE, list(turns.values()), questions)


def turns_of(conversation: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for sitting in filter(re.compile(r"session_\d+").fullmatch, conversation):
        held = datetime.strptime(conversation[f"{sitting}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in conversation[sitting]:
            memory = {
                "content": f"{turn['text']} {turn.get('blip_caption', '')}".strip(),
                "speaker": turn["speaker"],
                "thread": sitting,
                "occurred_at": held.replace(tzinfo=UTC).isoformat(),
            }
            yield turn["dia_id"], memory


def fact_updates(folder: Path) -> Iterator[Case]:
    for file in sorted(folder.glob("fact-updates*.jsonl")):
        rows = [json.loads(line) for line in file.read_bytes().splitlines()]
        memories = [{"content": row[age]} for age in ("old", "new") for row in rows]
        questions = [Question(row["question"], [len(rows) + n]) for n, row in enumerate(rows)]
        yield Case(CURRENT, memories, questions)


def by_dume(runtime: Runtime, name: str, case: Case, mode: str) -> list[list[int]]:
    ids = add(runtime, name, case.memories)
    places = {id: place for place, id in enumerate(ids)}
    replies = [ask(runtime, name, question.text) for question in case.questions]
    if any(reply.mode != mode or reply.pending for reply in replies):
        sys.exit(f"Recall was not wholly {mode}: {replies[0].notes}")
    return [[places[hit.id] for hit in reply.results] for reply in replies]


def by_peers(case: Case, embedder: Embedder | None) -> dict[str, list[list[int]]]:
    texts = [": ".join(filter(None, (m.get("speaker"), m["content"]))) for m in case.memories]
    with closing(sqlite3.connect(":memory:")) as db:
        words = BareWords(db, texts)
        lexical = [words.best(question.text, FUSED) for question in case.questions]
    if embedder is None:
        return {"plain BM25": lexical}
    asked = embedder.embed([question.text for question in case.questions], 600)
    nearest = np.argsort(-asked @ embedder.embed(texts, 600).T)[:, :FUSED].tolist()
    return {"plain BM25": lexical, "rank fusion": list(map(fused, lexical, nearest))}


def fused(*rankings: list[int]) -> list[int]:
    scores: Counter[int] = Counter()
    for ranking in rankings:
        scores.update({place: 1 / (FUSION_DAMPING + n) for n, place in enumerate(ranking, 1)})
    return [place for place, _ in scores.most_common()]


def marks(case: Case, rankings: list[list[int]]) -> Iterator[float]:
    for question, ranking in zip(case.questions, rankings, strict=True):
        shown = ranking[: K if case.measure == EVIDENCE else 1]
        yield statistics.mean(place in shown for place in question.wanted)


def measure_quality(data: Path, folder: Path, with_model: bool) -> None:
    if not (cases := [*conversations(data), *fact_updates(data)]):
        sys.exit(f"{data} holds no locomo*.json or fact-updates*.jsonl.")
    peer = open_embedder(Settings(home=folder / "hybrid", embedder="local")) if with_model else None
    found: dict[tuple[str, str], list[float]] = defaultdict(list)
    with opened(folder / "lexical", "off") as plain, opened(folder / "hybrid", "local") as hybrid:
        for number, case in enumerate(cases):
            rankings = by_peers(case, peer)
            rankings[LEXICAL] = by_dume(plain, f"case-{number}", case, "lexical")
            if with_model:
                rankings[HYBRID] = by_dume(hybrid, f"case-{number}", case, "hybrid")
            for method, ranked in rankings.items():
                found[case.measure, method] += marks(case, ranked)
    for row, scores in found.items():
        print(f"{row[0]:20}{row[1]:16}{statistics.mean(scores):.3f} of {len(scores)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--no-model", action="store_true")
    parser.add_argument("--scale", type=int, nargs="?", const=100_000, metavar="MEMORIES")
    given = parser.parse_args()
    if not (given.data or given.scale):
        parser.error("give --data or --scale")
    with tempfile.TemporaryDirectory() as folder:
        if given.data:
            measure_quality(given.data, Path(folder), not given.no_model)
        if given.scale:
            measure_scale(Path(folder), given.scale)


if __name__ == "__main__":
    main()
