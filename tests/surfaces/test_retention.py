import time
from collections import Counter

import pytest

from dume.access.grant import Grant
from dume.core.names import Entity
from dume.kinds.memories.decisions import Asked, list_decisions, record
from dume.kinds.registers.checking import register_faults
from dume.kinds.registers.history import list_history, lost_values
from dume.kinds.registers.state import list_registers
from dume.kinds.registers.writer import RegisterWriter
from dume.ops.cards import ingest_enterprise
from dume.ops.forget import forget
from dume.ops.operation import Call
from dume.records.commit import Records
from dume.records.retention import CELLS_A_WRITE, KEPT_CHANGES
from dume.records.undo import Undo
from dume.settings import load_settings
from dume.store.contract import Actor, Once, tenant_named
from dume.surfaces.jobs.background import Background, standard_jobs
from dume.surfaces.jobs.retention import RetentionJob
from dume.telemetry.records import TurnRecord
from tests.support.changes import PERSON, Doing, author
from tests.support.cli import Cli
from tests.support.gateway import wait_until
from tests.support.minds import Mind, idle

DAY = 86_400
OTHER = tenant_named("other")


@pytest.fixture
def mind(tmp_path):
    with Mind(tmp_path) as mind:
        yield mind


def write(mind, *dated, tenant=Mind.tenant, entity=Mind.entity):
    """One revision, of pairs: how many days ago, and the keys with their values."""

    def decide(edit):
        now = edit.draft.now
        for days, pairs in dated:
            edit.draft.now = now - days * DAY
            with RegisterWriter(edit) as writer:
                for key, value in pairs:
                    writer.unset(key) if value is None else writer.set(key, value)

        edit.draft.now = now - min(days for days, _ in dated) * DAY
        return edit.draft.revision

    return mind.records.commit(author("rest", tenant), entity, Doing(decide)).result


def counting(key, changes):
    return [(key, number) for number in range(changes)]


def read(mind, what, tenant=Mind.tenant, entity=Mind.entity):
    with mind.store.read(tenant) as snapshot:
        return list(what(snapshot, entity))


def revisions(mind, **whose):
    return Counter(entry.revision for entry in read(mind, list_history, **whose))


def prune(mind, days_later=0, **settings):
    """Returns whether anything was due."""
    now = [time.time() - DAY]
    settings = load_settings(home=mind.settings.home, **settings)
    job = RetentionJob(Records(mind.store, settings, mind.kinds), lambda: now[0])
    now[0] += (1 + days_later) * DAY + 1
    if due := job.is_due(idle):
        job.run(idle)
    return due


def test_old_history_goes_in_short_writes_and_what_is_in_use_stays(mind):
    write(mind, (500, [("region", "eu"), ("db", "mysql"), *counting("old", 1200)]))
    kept = write(mind, (400, [("db", None)]))
    rest = write(mind, (380, counting("n", KEPT_CHANGES - 2)))
    last = write(mind, (370, [("region", "us")]))
    state, revised = read(mind, list_registers), read(mind, lost_values)
    assert prune(mind)
    assert set(revisions(mind)) == {kept, rest, last}
    assert (
        max(Counter(each.revision for each in mind.store.changes(last)).values()) == CELLS_A_WRITE
    )
    assert (read(mind, list_registers), read(mind, lost_values)) == (state, revised)
    assert "DB" in [each.key for each in revised] and read(mind, register_faults) == []
    mind.records.commit(PERSON, mind.entity, Undo())
    assert {each.key: each.value for each in read(mind, list_registers)}["REGION"] == "eu"


def test_a_revision_goes_whole_and_by_its_newest_date(mind):
    old = write(mind, (900, [("a", 1)]))
    far_ahead = write(mind, (-9000, [("b", 1)]))
    behind_it = write(mind, (800, [("c", 1)]))
    imported = write(mind, (700, [("d", 1)]), (100, [("d", 2)]), (600, [("e", 1)]))
    straddling = write(mind, (0, counting("f", KEPT_CHANGES + 5)))
    assert prune(mind, history_days=850) and old not in revisions(mind)
    assert behind_it in revisions(mind) and prune(mind)
    assert revisions(mind) == {far_ahead: 1, imported: 3, straddling: KEPT_CHANGES + 5}
    assert prune(mind, days_later=366)
    assert revisions(mind) == {far_ahead: 1, straddling: KEPT_CHANGES + 5}


def test_every_tenant_and_entity_is_reached_and_0_keeps_for_good(mind):
    whose = [{"tenant": OTHER}, {"entity": Entity.named("red")}]
    for each in whose:
        write(mind, (400, [("a", 1)]), **each)
        write(mind, (0, counting("n", KEPT_CHANGES)), **each)
    assert not prune(mind, history_days=0) and prune(mind)
    assert [revisions(mind, **each).total() for each in whose] == [KEPT_CHANGES] * 2
    head = mind.store.head()
    assert not prune(mind) and mind.store.head() == head


def test_a_pruned_entity_makes_the_round_trip(tmp_path):
    with Mind(tmp_path / "first") as mind:
        write(mind, (500, [("region", "eu"), ("db", "mysql")]))
        write(mind, (400, [("db", "sqlite"), *counting("n", KEPT_CHANGES)]))
        assert prune(mind)
    first, second, file = Cli(tmp_path / "first"), Cli(tmp_path / "second"), tmp_path / "a.jsonl"
    first.ok("export", file)
    second.ok("import", file)
    for cli in (first, second):
        cli.ok("check")
        assert [cli.ok("get", key).strip() for key in ("region", "db")] == ["eu", "sqlite"]


def test_a_once_key_lapses(mind):
    def repeated():
        return (
            mind.store.write(lambda _: None, by=Actor(OTHER, "rest"), once=Once("k"))
            .result()
            .repeated
        )

    assert not repeated()
    assert not prune(mind, days_later=6.9) and repeated()
    assert not prune(mind, days_later=900, idempotency_days=0) and repeated()
    assert prune(mind, days_later=7.1) and not repeated()


def test_old_extractions_go_and_decisions_about_memories_stay(mind):
    memory = mind.add("Maya keeps bees.")

    def decide(edit):
        now = edit.draft.now
        for days, task, ids in [
            (500, "appraise", (memory.id,)),
            (400, "extract", ()),
            (1, "extract", ()),
        ]:
            edit.draft.now = now - days * DAY
            record(edit, Asked(task, "m", ids, "", f"{days}", "{}"), accepted=True)

    mind.records.commit(author("judge"), mind.entity, Doing(decide))
    assert prune(mind)
    assert [each.input for _, each in read(mind, list_decisions)] == ["500", "1"]


def test_a_server_prunes_unasked(tmp_path):
    with Mind(tmp_path, idempotency_days=1e-6) as mind:
        mind.store.write(lambda _: None, by=Actor(OTHER, "rest"), once=Once("k")).result()
        assert mind.store.stored_bytes(OTHER)
        with Background(mind.store, lambda: standard_jobs(mind), 0.005):
            wait_until(lambda: mind.store.stored_bytes(OTHER) == 0)


def test_telemetry_days_deletes_rows(tmp_path):
    with Mind(tmp_path, telemetry_days=2) as mind:
        for days in (3, 1):
            mind.telemetry.add(
                TurnRecord(b"a", int((time.time() - days * DAY) * 1e6), "chat", 200, days)
            )
        rows = mind.telemetry.read(
            lambda db: db.execute("SELECT duration_ms FROM turns").fetchall()
        )
    assert rows == [(1,)]


def test_a_card_is_forgotten_though_its_history_was_trimmed(mind):
    call = Call(mind, Grant.whole_tenant("default"), mind.entity, "rest")
    for id, cause in (("INC-1", "a zebra"), ("INC-2", "a cat")):
        payload = {"id": id, "title": "Down", "root_cause": cause}
        ingest_enterprise(call, {"intake_type": "incident", "payload": payload})
    write(mind, (0, counting("n", KEPT_CHANGES - 1)))
    assert prune(mind, days_later=400) and "zebra" in str(read(mind, list_history))
    assert forget(call, {"ids": ["INC-1"]}).forgotten == 1
    history = str(read(mind, list_history))
    assert "zebra" not in history and "a cat" in history
