"""A file is refused by name, or leaves an entity that can be exported and imported again.

Each attempt runs against a real store, in a write that is then abandoned.
"""

import json
from contextlib import suppress
from functools import partial

from dume.core.errors import DumeError
from dume.core.names import Entity
from dume.kinds import KINDS
from dume.kinds.memories.writer import MemoryWriter
from dume.portable.exporting import export_lines
from dume.portable.importing import Import
from dume.portable.learnings import Learnings
from dume.portable.lessons import Lessons
from dume.portable.merge import Merge
from dume.portable.reading import read_export
from dume.portable.sheet import Sheet
from dume.store.contract import Actor, tenant_named
from dume.store.local import LocalStore
from tests.portable.homes import DEFAULT, event, full_home
from tests.support.changes import edit_of

_OPENING, _CLOSING = '<!-- dreamd:lesson id="evt_1" cluster="a" -->\n', "<!-- /dreamd:lesson -->\n"
WORDS = [_OPENING, _CLOSING, "---\n", "\r\n", "\r", "\ufeff", "<<<<<<< ", "\\", "&#", "password="]
_OMNIDB = [
    {"type": "memory", "id": 1, "kind": "a", "content": "b", "created_ms": 1, "metadata": {"c": 1}},
    {"type": "memory", "id": 2, "content": "d", "created_ms": 2, "access_count": 3, "agent_id": 4},
    {"type": "edge", "src": 1, "dst": 2, "label": "caused"},
]


class _Abandoned(Exception):
    pass


def prepare(folder):
    header, *lines, end = full_home(folder).ok("export").encode().splitlines(keepends=True)
    kinds = [("schema", "history", "register", "proposal"), ("memory", "link", "decision")]
    kinds += [("forgotten", "workflow", "handoff", "held"), ("card", "content", "file")]
    tagged = [(json.loads(line)["record"], line) for line in lines if b'"opcode":15' not in line]
    seeds = [header + b"".join(raw for tag, raw in tagged if tag in some) + end for some in kinds]
    seeds.append("\n".join(map(json.dumps, _OMNIDB)).encode())
    seeds.append(event(1, "a", x_dume_key="k", other=[1]) + event(2, "b", x_dume_tags=["t"]))
    seeds.append(f'---\ncluster_key: "a"\n---\n{_OPENING}Text\n{_CLOSING}'.encode())
    store, actor = LocalStore(folder / "store"), Actor(tenant_named("default"), "import")

    def check(data):
        with suppress(_Abandoned):
            store.write(partial(_attempt, data), by=actor).result()

    return seeds, check


def _attempt(data, draft):
    try:
        _merge(draft, DEFAULT, data)
    except DumeError:
        _sync(data, draft)
    else:
        _merge(draft, Entity.named("copy"), b"".join(export_lines(draft, DEFAULT, KINDS)))
    raise _Abandoned


def _merge(draft, entity, data):
    edit = edit_of(draft, entity)
    Import(read_export(data, KINDS)).screened(edit.screen).apply(edit)


def _sync(data, draft):
    for form in (Learnings(), Lessons()):
        try:
            sheet = Sheet.read(form, data)
        except DumeError:
            return
        if sheet.entries():
            writer = MemoryWriter.of(edit_of(draft, Entity.named(form.path)))
            wanted = Merge(writer, sheet, bytes(range(16))).run()
            again = Sheet.read(form, sheet.saying(wanted, set()))
            assert again.entries().keys() == wanted.keys()
