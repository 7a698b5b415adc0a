"""Do the registers end up holding what the user said, with a small model as the scribe?

    python -m bench.drift --data woz-dev.jsonl --dialogues 12

Each WOZ 2.0 dialogue goes through a real gateway, turn by turn, as an entity of its own. The
history holds the data's replies, so every arm sees the same words. In the arm `directives` the
chat model is given the hint; in `extraction` it is the judge. Ollama is started here, on the store
that OLLAMA_MODELS names. `python -m bench.smollm --model smollm2-1.7b` makes the model.
"""

import argparse
import os
import shutil
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx
import msgspec

from bench import servers
from bench.loadkit import rig
from dume.core import tags
from dume.core.names import normal_key

OLLAMA_PORT = 11434
KEYS = ("FOOD", "AREA", "PRICE_RANGE")
SYSTEM_PROMPT = (
    "You help the user find a restaurant. Be very brief. The facts to keep are the user's "
    "FOOD, AREA and PRICE_RANGE."
)
REPLY_TOKENS = 40
COLUMNS = ("dialogues", "exact", "facts", "right", "writes", "false writes", "turns", "cut replies")
LAST_WORDS = "Our office is in Lisbon."
PATIENCE = 3600


class Turn(msgspec.Struct):
    assistant: str
    user: str
    state: dict[str, str]

    @property
    def facts(self) -> set[tuple[str, str]]:
        """To have no preference is to have no register."""
        return {
            (normal_key(key), value) for key, value in self.state.items() if value != "dontcare"
        }


class Dialogue(msgspec.Struct):
    turns: list[Turn]


def converse(http: httpx.Client, entity: str, turns: Sequence[Turn], model: str) -> int:
    """Returns how many replies met the cap, which makes their directives void."""
    headers, cut = {"x-entity-id": entity}, 0
    messages = [{"role": "system", "content": SYSTEM_PROMPT}]
    for turn in turns:
        if turn.assistant:
            messages.append({"role": "assistant", "content": turn.assistant})
        messages.append({"role": "user", "content": turn.user})
        body = {"model": model, "messages": messages, "temperature": 0, "max_tokens": REPLY_TOKENS}
        response = http.post(servers.CHAT, json=body, headers=headers)
        choice = response.raise_for_status().json()["choices"][0]
        cut += choice["finish_reason"] == "length"
        if model != "dume-echo":
            print(f"{entity}: {choice['message']['content']!r}", file=sys.stderr)
    return cut


def declare_keys(http: httpx.Client, entity: str) -> None:
    for key in KEYS:
        body = {"entity_id": entity, "name": key, "data_type": "text"}
        http.post("/api/schema", json=body).raise_for_status()


def read(http: httpx.Client, kind: str, entity: str) -> list[tuple[str, str]]:
    response = http.get(f"/api/{kind}/{entity}", params={"limit": 500}).raise_for_status()
    rows: list[dict[str, Any]] = response.json()[kind]
    return [(row["opcode_name"], str(row["human_value"]).casefold()) for row in rows]


def wait_for_the_judge(http: httpx.Client) -> None:
    """Turns are judged in order, so all are done once a last one has been learnt."""
    converse(http, "last", [Turn("", LAST_WORDS, {})], "dume-echo")
    deadline = time.monotonic() + PATIENCE
    while not read(http, "registers", "last"):
        if time.monotonic() > deadline:
            raise RuntimeError(f"the judge never learnt {LAST_WORDS!r}")
        time.sleep(1)


def score(http: httpx.Client, entity: str, turns: Sequence[Turn]) -> Counter[str]:
    """A write is false if its key and value were the user's after none of the turns."""
    held, writes = set(read(http, "registers", entity)), read(http, "history", entity)
    wanted, ever = turns[-1].facts, {fact for turn in turns for fact in turn.facts}
    print(f"{entity}: wanted {sorted(wanted)}, wrote {writes[::-1]}", file=sys.stderr)
    false = sum(write not in ever for write in writes)
    figures = (1, held == wanted, len(wanted), len(held & wanted), len(writes), false, len(turns))
    return Counter(dict(zip(COLUMNS, map(int, figures), strict=False)))


def run_arm(arm: str, dialogues: Sequence[Dialogue], model: str, core: int) -> Counter[str]:
    judged = arm == "extraction"
    env = {"PYTHONPATH": str(Path(tags.__file__).parents[2]), "DUME_EMBEDDER": "off"}
    env |= {"DUME_JUDGE_MODEL": model} if judged else {"DUME_HINT": "true"}
    named = {f"woz-{number}": each.turns for number, each in enumerate(dialogues, 1)}
    total = Counter[str]()
    with servers.dume(core, env, f"http://127.0.0.1:{OLLAMA_PORT}/v1") as (http, _):
        for entity, turns in named.items():
            declare_keys(http, entity)
            total["cut replies"] += converse(http, entity, turns, "dume-echo" if judged else model)
        if judged:
            wait_for_the_judge(http)
        return sum((score(http, entity, turns) for entity, turns in named.items()), total)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="dialogues, as JSON Lines")
    parser.add_argument("--dialogues", type=int, default=12, help="how many, from the first")
    parser.add_argument("--model", default="smollm2-1.7b", help="its name in Ollama")
    parser.add_argument("--arm", choices=("directives", "extraction"), help="only this one")
    given = parser.parse_args()
    if not given.data.is_file():
        parser.error(f"there is no file {given.data}")
    if not 0 < given.dialogues <= 200:  # more could overfill the gateway's queue
        parser.error("--dialogues is 1 to 200")
    if not shutil.which("ollama"):
        parser.error("ollama is not on PATH")
    return given


def main() -> None:
    given = arguments()
    dialogues = msgspec.json.Decoder(Dialogue).decode_lines(given.data.read_bytes())
    models = os.environ.get("OLLAMA_MODELS", str(Path.home() / ".ollama/models"))
    other_core, core = rig.isolate()
    print(f"Hint, {tags.tokens(tags.HINT)} tokens: {tags.HINT}\n")
    print("| arm |", " | ".join(COLUMNS), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    env = {"OLLAMA_MODELS": models, "OLLAMA_NO_CLOUD": "1"}
    with servers.serving(["ollama", "serve"], OLLAMA_PORT, core, env, "/"):
        for arm in [given.arm] if given.arm else ["directives", "extraction"]:
            total = run_arm(arm, dialogues[: given.dialogues], given.model, other_core)
            print(f"| {arm} |", " | ".join(str(total[each]) for each in COLUMNS), "|", flush=True)


if __name__ == "__main__":
    main()
