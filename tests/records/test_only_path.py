"""Nothing but a commit writes users' data."""

import ast
from pathlib import Path

import pytest

import dume
from dume.store.spaces import Space
from dume.store.system import write_system

SOURCE = Path(dume.__file__).parent
WRITERS = {
    "records/commit.py": "write",
    "portable/restore.py": "load",  # a backup's cells, unchanged, into an empty store
}


def store_writes(source):
    """A store's `write` is the only one that takes `by`. An alias of either method counts too."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(ast.Attribute(attr="write"), _, keywords):
                found |= {"write" for each in keywords if each.arg == "by"}
            case ast.Attribute(owner, "write" | "load") if "store" in ast.unparse(owner).lower():
                found.add(node.attr)
    return found


def test_no_module_above_the_store_writes_past_the_commit():
    found = {}
    for path in SOURCE.rglob("*.py"):
        name = path.relative_to(SOURCE).as_posix()
        if not name.startswith("store/") and (methods := store_writes(path.read_text("utf-8"))):
            found[name] = ", ".join(sorted(methods))
    assert found == WRITERS, "Make a Change, and give it to Records.commit."


@pytest.mark.parametrize(
    "line",
    ["call.runtime.store.write(decide)", "db.write(decide, by=actor)", "put = self._store.write"],
)
def test_a_stray_write_is_seen(line):
    assert store_writes(line) == {"write"}


def test_a_system_write_reaches_no_users_cell(desk):
    desk.do("set_register", opcode="db", value="pg")

    def look(draft):
        return list(draft.scan(Space.PAYLOAD, desk.entity.id))

    assert write_system(desk.runtime.store, look) == []
