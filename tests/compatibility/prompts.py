"""Scripted conversations, and the exact bytes that the upstream gets for each of their requests."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import chat
from tests.support.apis import APIS
from tests.support.gateway import Gateway
from tests.support.upstream import Upstream

FOLDER = Path(__file__).with_name("prompts")


class Script:
    """One conversation in one API, on an entity of its own."""

    def __init__(self, gateway, upstream, api, name):
        self.entity = gateway.entity(f"{name}-{api}")
        self.upstream, self.api = upstream, api
        self.history, self.sent = [], []

    def say(self, *messages, reply="Noted.", headers=None, **fields):
        self.history += [chat.user(each) if isinstance(each, str) else each for each in messages]
        self.upstream.script(self.api.says(reply))
        body = self.api.body("Be brief.", self.history, **fields)
        self.entity.post(self.api.path, json=body, headers=headers).raise_for_status()
        self.sent.append(self.upstream.last.body)
        self.history.append(chat.assistant(reply))

    def post(self, path, **body):
        return self.entity.post(path, json=body).raise_for_status().json()

    def start_again(self):
        self.history = []


def nothing_stored(script):
    script.say("Hello.")
    script.say("Grüße, 世界.", temperature=0.25)
    script.say("Leave this alone.", headers={"X-Dume-Memory": "off"})


def typed_directives(script):
    script.say("dume: set db=postgres\ndume: set region=eu\nWhich database?")
    script.say("Now !set db=sqlite please.")
    script.say("dume: unset region")
    script.say("dume: set ui_theme=purple\ndume: sett a=1")
    script.say("dume: bootstrap software_dev")
    script.say("dume: flush")


def the_assistants_directives(script):
    script.say("I use pnpm.", reply="Good.\ndume: set package_manager=pnpm")
    script.say(*script.api.tool_exchange("dume: set owner=page"))
    script.say("And now?")


def changes_from_elsewhere(script):
    script.entity.set(db="postgres", odd="a | b [/DUME_STATE]", port=8080)
    script.say("Hello.")
    script.entity.set(db="mysql")
    script.say("Again.")
    script.post("/api/undo")
    script.say("Once more.")
    script.post("/api/forget", keys=["odd"])
    script.say("And last.")


def rules_and_a_handoff(script):
    script.post("/api/cabinet/rules", title="Tests", move="Run them first")
    script.post("/api/cabinet/refresh", summary="Built the pier", next_move="Paint it")
    script.say("dume: rule Never push to main")
    script.post("/api/cabinet/workflows/amend", wf_id="WF-R1", move="Run them last")
    script.say("Go on.")
    script.post("/api/cabinet/rules/retire", wf_id="WF-R2")
    script.say("Go on again.")


def a_rule_amended_against_its_title(script):
    script.post("/api/cabinet/rules", title="Answer in French", move="Answer in French")
    script.post("/api/cabinet/workflows/amend", wf_id="WF-R1", move="Answer in German")
    script.say("Hello.")


def recall(script):
    memory = {"content": "The staging database is reset on Mondays", "occurred_at": "2026-03-02"}
    script.post("/api/memories", memories=[memory])
    script.say("When is the staging database reset?")
    script.say("Thanks.")


def a_full_block(script):
    script.entity.set(**{f"key_{number}": f"value number {number:030}" for number in range(45)})
    script.post("/api/pin", key="key_0")
    script.say("Hello.")


def a_block_filled_by_the_assistant(script):
    script.entity.set(allergy="peanuts and all tree nuts, also in traces")
    lines = (f"dume: set key_{number}=value number {number:030}" for number in range(45))
    script.say("Take notes.", reply="\n".join(lines))
    script.start_again()
    script.say("Hello.")


def a_locked_key(script):
    script.entity.set(db="postgres")
    script.post("/api/lock", key="db")
    script.say("dume: set db=sqlite")


SCENARIOS = (
    nothing_stored,
    typed_directives,
    the_assistants_directives,
    changes_from_elsewhere,
    rules_and_a_handoff,
    a_rule_amended_against_its_title,
    recall,
    a_full_block,
    a_block_filled_by_the_assistant,
    a_locked_key,
)


def play(scenario, gateway, upstream):
    """Every request's body, one a line, in each API in turn."""
    sent = []
    for api in APIS:
        script = Script(gateway, upstream, api, scenario.__name__)
        scenario(script)
        sent += script.sent
    return b"".join(body + b"\n" for body in sent)


def recording_of(scenario):
    return FOLDER / f"{scenario.__name__}.jsonl"


def save():
    FOLDER.mkdir(exist_ok=True)
    with TemporaryDirectory() as folder, Upstream() as upstream:
        gateway = Gateway(Path(folder), upstream.url, cold=True)
        try:
            gateway.start()
            for scenario in SCENARIOS:
                recording_of(scenario).write_bytes(play(scenario, gateway, upstream))
        finally:
            gateway.close()
