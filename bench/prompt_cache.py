"""How many prompt tokens does memory make llama-server process over one conversation?

    python -m bench.prompt_cache --model smollm2-135m.gguf

The same 20 human turns, five of which change a register, go to a newly started llama-server in
each arm, and the model's own replies are sent back. The counts are the server's `timings`, so
they do not depend on the machine's load. `python -m bench.smollm` makes a model.
"""

import argparse
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import httpx

from bench import servers
from bench.loadkit import rig

# Short, to suit a CPU. Replies are cached as they are made, so longer ones cost only `live` more.
REPLY_TOKENS = 32
# Dume's environment in each arm; None leaves Dume out.
ARMS = {"no memory": None, "pinned": {}, "live": {"DUME_UPSTREAM_PROMPT": "live"}}

SYSTEM_PROMPT = """\
You are a senior software engineer helping a small team build and run a web service. Answer the \
question that was asked, briefly, and lead with the answer. Prefer the standard library and the \
tools the team already uses to new dependencies. When you show code, show only the lines that \
change, in a fenced block that names its language. If a request is ambiguous, say what you \
assumed. Never invent an API, a flag or a measurement: say so when you are not sure. Point out \
anything that could lose data or leak a secret before you suggest it, and say how to undo it. \
Suggest a test for every bug that you help to fix."""

REGISTERS: dict[str, str | int] = {
    "PROJECT": "parcel-tracker",
    "LANGUAGE": "Python 3.11",
    "FRAMEWORK": "FastAPI",
    "DB": "sqlite",
    "ORM": "SQLAlchemy",
    "QUEUE": "none",
    "TEST_RUNNER": "pytest",
    "LINTER": "ruff",
    "CI": "GitHub Actions",
    "BRANCH": "main",
    "REGION": "us-east-1",
    "DEPLOY_TARGET": "ECS",
    "API_VERSION": "v2",
    "PAGE_SIZE": 50,
    "TIMEOUT_SECONDS": 30,
    "LOG_FORMAT": "json",
    "TIME_ZONE": "Europe/Berlin",
    "RELEASE_DAY": "Thursday",
    "CURRENT_MODULE": "webhooks",
    "USER_LOCALE": "en-GB",
}

TURNS = [
    "I'm adding an endpoint that takes delivery updates from carriers. Each update has a tracking "
    "number, a status and a timestamp. How would you lay out the request model?",
    "Carriers sometimes send the same update twice. What is the simplest way to ignore repeats?",
    "Under load I now get this:\n```\nsqlalchemy.exc.OperationalError: (sqlite3.OperationalError) "
    "database is locked\n[SQL: INSERT INTO updates (parcel_id, status, seen_at) VALUES (?, ?, ?)]"
    "\n```\nWhat causes it?",
    "Right, we are moving off it.\ndume: set DB=postgres\nWhat should I watch for in the move?",
    "Which index do I need to fetch the newest update of a parcel quickly?",
    "Can you review this?\n```python\ndef latest(session, parcel_id):\n    rows = session.query("
    "Update).filter_by(parcel_id=parcel_id).all()\n    return sorted(rows, key=lambda row: "
    "row.seen_at)[-1]\n```",
    "Write a test for the case where the parcel has no updates yet.",
    "Sending customer emails inside the request is too slow, so they go to a worker.\n"
    "dume: set QUEUE=redis\nHow should the worker retry a failed send?",
    "What happens if the worker dies after sending an email but before it marks the job done?",
    "One carrier signs its requests with HMAC-SHA256 in a header. How do I check that safely?",
    "Their timestamps have no offset, and two updates arrived out of order last night. Any ideas?",
    "That part is merged. On to the public listing.\ndume: set CURRENT_MODULE=search\n"
    "Should I paginate by offset or by cursor?",
    "Show me what the cursor should contain, and how to encode it for a URL.",
    "Support wants to search by the last six characters of a tracking number. Can that be indexed?",
    "CI fails with `AssertionError: assert ['B', 'A'] == ['A', 'B']` in test_listing, but only "
    "about one run in five, and never on my laptop. Where do I start?",
    "The mobile team says the pages are too heavy.\ndume: set PAGE_SIZE=20\n"
    "Is changing that default a breaking change for other callers?",
    "Draft a two-line changelog entry for the listing changes.",
    "Which three metrics would you alert on for this service?",
    "Legal says customer addresses must stay in the EU.\ndume: set REGION=eu-central-1\n"
    "In what order should we move things to keep the downtime short?",
    "Sum up what we decided today as a short checklist for the release.",
]


@dataclass(frozen=True)
class Tokens:
    processed: int
    cached: int


def converse(http: httpx.Client, *, remembers: bool) -> Iterator[Tokens]:
    messages = [{"role": "system", "content": SYSTEM_PROMPT}]
    for words in TURNS:
        messages.append({"role": "user", "content": words})
        body = {"model": "any", "messages": messages, "temperature": 0, "max_tokens": REPLY_TOKENS}
        response = http.post(servers.CHAT, json=body).raise_for_status()
        if remembers and "dume: set" in words and "x-dume-committed" not in response.headers:
            raise RuntimeError(f"Dume committed nothing for {words!r}")
        reply = response.json()
        messages.append({"role": "assistant", "content": reply["choices"][0]["message"]["content"]})
        yield Tokens(reply["timings"]["prompt_n"], reply["timings"]["cache_n"])


def run_arm(model: Path, dume_env: Mapping[str, str] | None, core: int) -> list[Tokens]:
    with ExitStack() as running:
        http, _ = running.enter_context(servers.llama(model, 8192, core))
        if dume_env is not None:
            upstream = f"http://127.0.0.1:{servers.LLAMA_PORT}/v1"
            http, _ = running.enter_context(servers.dume(core, dume_env, upstream))
            http.post("/v1/dume/state/batch", json={"registers": REGISTERS}).raise_for_status()
        return list(converse(http, remembers=dume_env is not None))


def processed(turns: Sequence[Tokens]) -> int:
    return sum(turn.processed for turn in turns)


def report(results: Mapping[str, Sequence[Tokens]]) -> None:
    print("| arm | prompt tokens processed | ratio | turn 1 | later turns | last prompt |")
    print("|---|---|---|---|---|---|")
    for arm, turns in results.items():
        ratio = processed(turns) / processed(results["no memory"])
        print(
            f"| {arm} | {processed(turns):,} | {ratio:.2f}x | {turns[0].processed:,} "
            f"| {processed(turns[1:]):,} | {turns[-1].processed + turns[-1].cached:,} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", type=Path, required=True, help="a GGUF file")
    model = parser.parse_args().model.resolve()
    if not model.is_file():
        parser.error(f"there is no file {model}")
    if not shutil.which("llama-server"):
        parser.error("llama-server is not on PATH")
    _, core = rig.isolate()
    results = {}
    for arm, dume_env in ARMS.items():
        results[arm] = run_arm(model, dume_env, core)
        print(f"{arm}, by turn:", *(turn.processed for turn in results[arm]), file=sys.stderr)
    report(results)


if __name__ == "__main__":
    main()
