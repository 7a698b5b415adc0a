"""What window mode sends of a long conversation, and what automatic recall costs.

    python -m bench.window --data FOLDER

Each LoCoMo conversation goes through a real gateway as chat history, once with each of its
questions. The model is `dume-echo`, whose reply is the prompt that an upstream would have got. The
two speakers are the user and the assistant, and a message is a turn's text and image caption under
its speaker's `name`. The peer keeps only the newest turns that fit in the same budget.
"""

import argparse
from collections.abc import Sequence
from itertools import accumulate, cycle, islice
from pathlib import Path
from statistics import mean, median
from typing import Any

import httpx

from bench import servers
from bench.loadkit import proc, rig
from bench.recall import Case, Question, conversations
from dume.core.tags import tokens

BUDGET, MEMORIES = 2000, 10_000

Message = dict[str, Any]


def history_of(turns: Sequence[Message]) -> list[Message]:
    first = turns[0]["speaker"]
    return [
        {
            "role": "user" if turn["speaker"] == first else "assistant",
            "name": turn["speaker"],
            "content": turn["content"],
        }
        for turn in turns
    ]


def prompt(http: httpx.Client, entity: str, history: list[Message], asked: str, mode: str) -> str:
    body = {"model": "dume-echo", "messages": [*history, {"role": "user", "content": asked}]}
    headers = {"X-Entity-ID": entity, "X-Dume-History": mode}
    if not history:  # or the questions would be stored, and no entity would stay empty
        headers["X-Dume-Memory"] = "read-only"
    reply = http.post(servers.CHAT, json=body, headers=headers).raise_for_status()
    return str(reply.json()["choices"][0]["message"]["content"])


def newest_turns(case: Case) -> str:
    texts = [turn["content"] for turn in reversed(case.memories)]
    sizes = accumulate(map(tokens, texts))
    return "\n".join(text for text, size in zip(texts, sizes, strict=True) if size <= BUDGET)


def evidence_in(sent: str, case: Case, question: Question) -> float:
    squeezed = "".join(sent.split())
    return mean(
        place is not None and "".join(case.memories[place]["content"].split()) in squeezed
        for place in question.wanted
    )


def measure_evidence(http: httpx.Client, cases: list[Case]) -> None:
    rows: dict[str, list[tuple[int, float]]] = {"whole": [], "newest turns": [], "window": []}
    for number, case in enumerate(cases):
        history, newest = history_of(case.memories), newest_turns(case)
        whole = "\n".join(turn["content"] for turn in case.memories)
        for question in case.questions:
            sent = prompt(http, f"talk-{number}", history, question.text, "window")
            sent = sent.replace(question.text, "", 1)
            for name, text in (("whole", whole), ("newest turns", newest), ("window", sent)):
                rows[name].append((tokens(text), evidence_in(text, case, question)))
    print(f"{len(rows['window'])} questions\n\n| history | mean tokens | evidence |\n|---|---|---|")
    means = {
        name: [mean(column) for column in zip(*row, strict=True)] for name, row in rows.items()
    }
    for name, (size, held) in means.items():
        print(f"| {name} | {size:,.0f} | {held:.3f} |")


def measure_growth(http: httpx.Client, cases: list[Case]) -> None:
    turns = [message for case in cases for message in history_of(case.memories)]
    print("\n| turns | whole, tokens | window, mean tokens |\n|---|---|---|")
    for length in (100, 300, 1000):
        history = turns[:length]
        asked = (each.text for each in cases[0].questions[:20])
        sizes = [tokens(prompt(http, f"long-{length}", history, text, "window")) for text in asked]
        whole = sum(tokens(message["content"]) for message in history)
        print(f"| {length} | {whole:,} | {mean(sizes):,.0f} |")


def measure_cost(http: httpx.Client, pid: int, cases: list[Case]) -> None:
    turns = islice(cycle(turn for case in cases for turn in case.memories), MEMORIES)
    memories = [turn | {"thread": f"thread-{n // 20}"} for n, turn in enumerate(turns)]
    http.post("/api/memories", json={"entity_id": "full", "memories": memories}).raise_for_status()
    asked = [question.text for case in cases for question in case.questions[:20]]

    def cpu_ms(entity: str) -> float:
        before = proc.cpu_ms([pid])
        for text in asked:
            prompt(http, entity, [], text, "full")
        return (proc.cpu_ms([pid]) - before) / len(asked)

    cpu_ms("full")  # builds the index
    rounds = [(cpu_ms("empty"), cpu_ms("full")) for _ in range(3)]
    without, with_recall = map(median, zip(*rounds, strict=True))
    print(
        f"\nCPU a request: {without:.2f} ms with no memories, {with_recall:.2f} ms with "
        f"{MEMORIES:,} ({with_recall / without:.1f}x; recall adds {with_recall - without:.2f} ms)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with locomo*.json")
    if not (cases := list(conversations(parser.parse_args().data))):
        raise SystemExit("That folder has no locomo*.json.")
    with servers.dume(rig.isolate()[1], {"DUME_EMBEDDER": "off"}) as (http, pid):
        measure_evidence(http, cases)
        measure_growth(http, cases)
        measure_cost(http, pid, cases)


if __name__ == "__main__":
    main()
