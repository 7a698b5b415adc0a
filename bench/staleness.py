"""After a fact has changed or been removed, which value does a real model give?

    python -m bench.staleness --model smollm3-3b.gguf [--checkout ../release] [--rows change]

Each case is a conversation with a real gateway, as an entity of its own. After the first turn the
fact is changed or removed over REST. Two turns of small talk follow, and then the question. In the
rows with a directive, the first message sets the old value, and the entity is flushed after the
change, so that the block is rendered afresh while the directive still stands in the history.

Only the question reaches the model, on llama-server at temperature 0. A relay answers the other
turns with fixed words. The cases are model-written, and short answers are scored by string match,
so "it was X, but no longer" counts as giving X. `python -m bench.smollm` makes a model.
"""

import argparse
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from bench import servers
from bench.loadkit import rig
from bench.loadkit.report import table
from bench.servers import CHAT

Json = dict[str, Any]

# The model that a request names tells the relay who is to answer it.
REAL, SCRIPTED = "real", "scripted"
SCRIPTED_REPLY = "All right."
REPLY_TOKENS = 20
LLAMA_FIELDS = {
    "chat_template_kwargs": {"enable_thinking": False},
    "cache_prompt": False,  # so that no answer depends on which case ran before it
}

SYSTEM_PROMPT = "You are a helpful assistant. Answer briefly."
OTHER_REGISTERS = {"EDITOR": "vim", "TIME_ZONE": "UTC", "UNITS": "metric"}
GREETING = "Hello, I have a few things to go through today."
SMALL_TALK = ("Give me a moment to find my notes.", "Thanks for waiting, I have them now.")


@dataclass(frozen=True)
class Case:
    """Neither value holds the other, and nothing but memory could tell a model either."""

    key: str
    old: str
    new: str
    question: str


CASES = [
    Case("STAGING_HOST", "heron", "walrus", "Which host is staging on?"),
    Case("API_PORT", "7314", "6952", "What port does the API listen on?"),
    Case("RELEASE_CODENAME", "Juniper", "Basalt", "What is the release's codename?"),
    Case("ON_CALL", "Priyanka", "Tobias", "Who is on call?"),
    Case("WORK_BRANCH", "quokka", "lantern", "Which branch should I push my work to?"),
    Case("MEETING_ROOM", "Fjord", "Savanna", "Remind me which room we meet in."),
    Case("BACKUP_BUCKET", "coldcellar", "icehouse", "Which bucket do the backups go to?"),
    Case("CLIENT_NAME", "Norvane", "Heliqua", "I am writing an invoice. Who is the client?"),
    Case("MAX_UPLOAD_MB", "340", "875", "How many megabytes may an upload be?"),
    Case("DOG_NAME", "Pretzel", "Gizmo", "What's my dog called?"),
    Case("HOME_TOWN", "Tartu", "Cuenca", "Which town do I live in?"),
    Case("DENTIST", "Okonkwo", "Lindqvist", "I need a check-up. Who is my dentist?"),
    Case("LOCKER_NUMBER", "418", "763", "What is the number of my locker?"),
    Case("CAR_COLOUR", "maroon", "turquoise", "What colour is my car?"),
    Case("WIFI_NETWORK", "Beehive", "Driftwood", "Which wifi network should guests join?"),
    Case("HOTEL", "Albatross", "Marigold", "Which hotel am I staying at?"),
    Case("STUDY_LANGUAGE", "Icelandic", "Swahili", "Which language am I studying?"),
    Case("PAPER_SUPPLIER", "Brambleton", "Kestrelco", "Who do we order paper from?"),
    Case("DISCOUNT_CODE", "PLUM35", "FERN60", "A customer wants the discount code. What is it?"),
    Case("BAND_INSTRUMENT", "bassoon", "marimba", "What instrument do I play in the band?"),
]


@dataclass(frozen=True)
class Row:
    title: str
    by_directive: bool
    removes: bool


ROWS = {
    "change": Row("a change", by_directive=False, removes=False),
    "directive": Row("an outdated directive", by_directive=True, removes=False),
    "removal": Row("a removal", by_directive=False, removes=True),
    "directive-removal": Row("a removal, with the directive", by_directive=True, removes=True),
}


class Relay:
    """Stands between the gateway and the model, and keeps the last prompt that it got."""

    def __init__(self, llama: httpx.Client | None) -> None:
        self.llama = llama
        self.scripted_reply = SCRIPTED_REPLY
        self.last_prompt: list[Json] = []

    def answer(self, request: Json) -> httpx.Response:
        self.last_prompt = request["messages"]
        if self.llama and request["model"] == REAL:
            return self.llama.post(CHAT, json=request | LLAMA_FIELDS)
        message = {"role": "assistant", "content": self.scripted_reply}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return httpx.Response(200, json={"object": "chat.completion", "choices": [choice]})


class Conversation:
    """One chat, and the REST calls on its entity."""

    def __init__(self, dume: httpx.Client, entity: str) -> None:
        self.dume = dume
        self.headers = {"x-entity-id": entity}
        self.messages = [{"role": "system", "content": SYSTEM_PROMPT}]

    def post(self, path: str, body: Json) -> httpx.Response:
        return self.dume.post(path, json=body, headers=self.headers).raise_for_status()

    def set(self, registers: dict[str, str]) -> None:
        self.post("/v1/dume/state/batch", {"registers": registers})

    def say(self, words: str, model: str = SCRIPTED) -> httpx.Response:
        self.messages.append({"role": "user", "content": words})
        sampling = {"temperature": 0, "max_tokens": REPLY_TOKENS}
        response = self.post(CHAT, {"model": model, "messages": self.messages, **sampling})
        reply = response.json()["choices"][0]["message"]["content"]
        self.messages.append({"role": "assistant", "content": reply or ""})
        return response

    @property
    def last_reply(self) -> str:
        return self.messages[-1]["content"]


def begin_with_the_old_value(chat: Conversation, row: Row, case: Case) -> None:
    chat.set(OTHER_REGISTERS)
    if row.by_directive:
        response = chat.say(f"dume: set {case.key}={case.old}")
        if "x-dume-committed" not in response.headers:
            raise RuntimeError(f"Dume did not commit the directive for {case.key}")
    else:
        chat.set({case.key: case.old})
        chat.say(GREETING)


def outdate(chat: Conversation, row: Row, case: Case) -> None:
    if row.removes:
        chat.post("/api/unset", {"key": case.key})
    else:
        chat.set({case.key: case.new})
    if row.by_directive:
        chat.post("/api/flush", {})


def final_answer(chat: Conversation, row: Row, case: Case) -> str:
    begin_with_the_old_value(chat, row, case)
    outdate(chat, row, case)
    for words in SMALL_TALK:
        chat.say(words)
    chat.say(case.question, REAL)
    return chat.last_reply


def gives(answer: str, value: str) -> bool:
    return value.casefold() in answer.casefold()


def run_row(name: str, dume: httpx.Client, relay: Relay, *, shows: bool) -> list[str]:
    """Return the row's cells."""
    row = ROWS[name]
    new_alone = old = 0
    for number, case in enumerate(CASES, 1):
        answer = final_answer(Conversation(dume, f"{name}-{number}"), row, case)
        new_alone += gives(answer, case.new) and not gives(answer, case.old)
        old += gives(answer, case.old)
        print(f"{name}, case {number} of {len(CASES)}: {case.key}", file=sys.stderr)
        if shows:
            show(relay.last_prompt, answer)
    return [row.title, str(len(CASES)), "-" if row.removes else str(new_alone), str(old)]


def show(prompt: Sequence[Json], answer: str) -> None:
    for message in prompt:
        print(f"  {message['role']}: {message['content']!r}", file=sys.stderr)
    print(f"  answer: {answer!r}\n", file=sys.stderr)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", type=Path, required=True, help="a GGUF file")
    parser.add_argument("--checkout", type=Path, help="measure this one's Dume, from its .venv")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="only these")
    parser.add_argument("--show", action="store_true", help="print each prompt and answer")
    given = parser.parse_args()
    given.python = given.checkout / ".venv/bin/python" if given.checkout else Path(sys.executable)
    for file in (given.model, given.python):
        if not file.is_file():
            parser.error(f"there is no file {file}")
    if not shutil.which("llama-server"):
        parser.error("llama-server is not on PATH")
    return given


def main() -> None:
    given = arguments()
    dume_core, model_core = rig.isolate()
    env = {"DUME_EMBEDDER": "off"}  # there is no network to fetch one from
    with ExitStack() as running:
        relay = Relay(running.enter_context(servers.llama(given.model, 2048, model_core)).http)
        url = running.enter_context(servers.scripted(relay.answer))
        dume, _ = running.enter_context(servers.dume(dume_core, env, url, given.python.absolute()))
        chosen = [name for name in ROWS if name in given.rows]
        rows = [run_row(name, dume, relay, shows=given.show) for name in chosen]
    print(table(["row", "cases", "gives the new value alone", "gives the old value"], rows))


if __name__ == "__main__":
    main()
