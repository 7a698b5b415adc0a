"""An entity worked on through the real operations and the gateway's scribe, in this process."""

import asyncio
import json
import uuid

from bench.common import operate
from dume.access.grant import OPEN_GRANT
from dume.core.names import Entity
from dume.gateway.directives import DirectivePlace
from dume.gateway.scribe import Dictation, Scribe
from dume.intake.crawl import Crawl
from dume.intake.jobs import PathJob
from dume.kinds.cabinet.briefing import read_briefing
from dume.kinds.registers.block import read_block
from dume.ops.ingest import run_ingest
from dume.ops.operation import Call
from dume.ops.table import OPERATIONS
from dume.portable.exporting import export_lines
from dume.projects.layers import Layers
from dume.records.checking import journal_faults
from dume.records.commit import HeldError, Records
from dume.runtime.hooks import standard_hooks
from tests.support.turns import said_in

BY_NAME = {operation.name: operation for operation in OPERATIONS}
_HERE = b"this conversation"
# An undo is a write, so versions, revisions and times move on. So does a file's time.
_MOVING = {"version", "revision", "timestamp", "raw_hex", "updated", "next_cursor", "modified_at"}
_LISTS = {
    "read_state": {},
    "list_memories": {"status": "all", "limit": 10_000},
    "list_workflows": {"retired": True},
    "list_handoffs": {"limit": 10_000},
    "list_cards": {"limit": 10_000},
    "list_documents": {"limit": 10_000},
    "list_folders": {},
    "list_proposals": {},
    "list_binned": {},
}


class Desk:
    def __init__(self, runtime, folder):
        self.runtime, self.entity = runtime, Entity.named(uuid.uuid4().hex)
        self.folder = folder / self.entity.name
        self.folder.mkdir()

    def set_mode(self, assistant_writes):
        runtime = self.runtime
        settings = runtime.settings.model_copy(update={"assistant_writes": assistant_writes})
        runtime.records = Records(runtime.store, settings, runtime.kinds, standard_hooks(runtime))

    def call(self, origin="cli"):
        return Call(self.runtime, OPEN_GRANT, self.entity, origin)

    def do(self, name, origin="cli", /, **given):
        """Returns the answer as JSON, or the id of the proposal that it became."""
        try:
            answer = operate(BY_NAME[name], self.call(origin), **given)
        except HeldError as held:
            return {"held": held.proposal_id}
        return answer.model_dump(mode="json")

    def ingest(self, files, origin="cli"):
        """None deletes a file."""
        for name, text in files.items():
            path = self.folder / name
            if text is None:
                path.unlink(missing_ok=True)
            elif not path.exists() or path.read_text("utf-8") != text:
                path.write_text(text, "utf-8")
        try:
            run_ingest(self.call(origin), PathJob(Crawl(self.folder)))
        except HeldError as held:
            return {"held": held.proposal_id}
        return {}

    def chat(self, text, origin="human"):
        """One message of one long conversation. Returns its outcomes."""
        place = DirectivePlace(lambda _: _HERE, lambda: [_HERE])
        dictation = Dictation(said_in(text, origin), Layers(self.entity), OPEN_GRANT, place)
        return asyncio.run(Scribe(self.runtime).commit(dictation))

    @property
    def head(self):
        return self.runtime.store.head()

    def state(self):
        """All that a user or a model can see of the records."""
        seen = {name: lasting(self.do(name, **given)) for name, given in _LISTS.items()}
        for memory in seen["list_memories"]["memories"]:
            memory["links"] = self.do("read_memory", id=memory["id"])["links"]
        for card in seen["list_cards"]["cards"]:
            card["text"] = self.do("query", query=card["id"])["count"]
        seen["list_cards"]["cards"].sort(key=lambda card: card["id"])
        seen["list_proposals"]["proposals"].sort(key=lambda proposal: proposal["id"])
        # Whoever sends a record to the bin again starts its 30 days afresh.
        binned = seen["list_binned"]["items"]
        seen["list_binned"] = sorted([each["kind"], each["id"], each["content"]] for each in binned)
        schemas = self.do("list_schemas")["opcodes"]
        seen["types"] = [each for each in schemas if not each["is_auto"]]
        seen["texts"] = [line for line in self.exported() if line["record"] == "content"]
        with self.call().read() as snapshot:
            seen["block"] = read_block(snapshot, self.entity, 350).text
            briefing = read_briefing(snapshot, self.entity)
        seen["briefing"] = (briefing.rules, briefing.summary, briefing.next_move)
        seen["copies"] = sorted(path.name for path in self.call().assets.folder.glob("*s/*.md"))
        return seen

    def exported(self):
        with self.call().read() as snapshot:
            return [*map(json.loads, export_lines(snapshot, self.entity, self.runtime.kinds))]

    def faults(self):
        kinds = self.runtime.kinds
        with self.call().read() as snapshot:
            found = [fault for kind in kinds for fault in kind.faults(snapshot, self.entity)]
            return found + list(journal_faults(snapshot, self.entity, kinds))

    def stored(self):
        """Every live cell's value, and the copies under assets/."""
        own = (cell for cell in self.runtime.store.dump() if cell.key.startswith(self.entity.id))
        copies = (path.read_bytes() for path in self.call().assets.folder.rglob("*.md"))
        return b"\n".join([*(cell.value for cell in own), *copies]).lower()

    def forget_previewed(self, query, origin="cli"):
        preview = self.do("forget", origin, query=query)["preview"]
        ids = [each["id"] for each in preview if each["id"]]
        keys = [each["key"] for each in preview if each["key"]]
        return preview, self.do("forget", origin, ids=ids, keys=keys)


def lasting(value):
    if isinstance(value, dict):
        return {key: lasting(each) for key, each in value.items() if key not in _MOVING}
    return [lasting(each) for each in value] if isinstance(value, list) else value
