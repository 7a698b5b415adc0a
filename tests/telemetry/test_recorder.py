import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from dume.core.errors import StoreError
from dume.telemetry import counters
from dume.telemetry.metrics import exposition
from dume.telemetry.recorder import Recorder
from dume.telemetry.records import TurnRecord
from dume.telemetry.turns import list_turns
from tests.support.gateway import wait_until

DAY = 86_400
HEALTHY = SimpleNamespace(ready=True, head=lambda: 7)


@pytest.fixture
def new_recorder(tmp_path):
    with ExitStack() as stack:
        folder = tmp_path / "telemetry"
        yield lambda **limit: stack.enter_context(closing(Recorder(folder, DAY, **limit)))


def turn(scope=b"a", age=0, duration_ms=1, **fields):
    return TurnRecord(scope, int((time.time() - age) * 1e6), "chat", 200, duration_ms, **fields)


def inputs(recorder, scope=b"a"):
    found = recorder.read(lambda db: list_turns(db, scope, None, None, 1000))
    return [record.tokens_in for _, record in found]


def sample(recorder, name, store=HEALTHY, reachable=True, **labels):
    families = text_string_to_metric_families(exposition(recorder, store, reachable).decode())
    samples = (each for family in families for each in family.samples)
    return sum(e.value for e in samples if e.name == name and labels.items() <= e.labels.items())


def test_the_stores_gauges_outlast_its_authority(new_recorder):
    recorder, names = new_recorder(), ("reachable", "ready", "revision")
    for state, expected in [
        ((HEALTHY, True), [1, 1, 7]),
        ((HEALTHY, False), [0, 1, 7]),
        ((SimpleNamespace(ready=False, head=lambda: 0), False), [0, 0, 0]),
    ]:
        assert [sample(recorder, f"dume_store_{name}", *state) for name in names] == expected


def test_only_the_newest_turns_are_kept_but_all_are_counted(new_recorder):
    recorder = new_recorder(max_turns=100)
    for number in range(150):
        recorder.add(turn(tokens_in=number))
    assert inputs(recorder) == list(range(149, 49, -1))
    assert sample(recorder, "dume_requests_total") == 150


def test_old_turns_expire(new_recorder):
    recorder = new_recorder()
    recorder.add(turn(age=DAY + 5, tokens_in=1))
    assert inputs(recorder) == []
    recorder.add(turn(age=DAY + 5, tokens_in=2))
    recorder.add(turn(age=DAY - 60, tokens_in=3))
    assert inputs(recorder) == [3]


def test_forgetting_spares_other_entities(new_recorder):
    recorder = new_recorder()
    recorder.add(turn(b"a", tokens_in=1))
    recorder.add(turn(b"b", tokens_in=2))
    recorder.forget(b"a")
    assert (inputs(recorder, b"a"), inputs(recorder, b"b")) == ([], [2])


def test_workers_add_up(new_recorder):
    one, other = new_recorder(), new_recorder()
    one.streams, other.streams = 2, 3
    one.add(turn(duration_ms=100, tokens_in=5))
    other.add(turn(duration_ms=101, tokens_in=7))
    wait_until(lambda: sample(one, "dume_tokens_total", kind="in", source="usage") == 12)
    assert sample(one, "dume_streams_in_flight") == 5
    buckets = "dume_request_duration_seconds_bucket"
    assert [sample(one, buckets, le=le) for le in ("0.025", "0.1", "0.25", "+Inf")] == [0, 1, 2, 2]
    assert sample(one, "dume_request_duration_seconds_sum") == pytest.approx(0.201)


def test_a_dead_workers_streams_are_not_in_flight(new_recorder):
    recorder, long_ago = new_recorder(), time.time() - counters.SILENT_SECONDS - 1
    recorder.read(lambda db: counters.report_streams(db, "dead", 4, long_ago))
    assert sample(recorder, "dume_streams_in_flight") == 0


@pytest.mark.parametrize("harm", [lambda f: f.write_bytes(b"junk" * 999), lambda f: f.unlink()])
def test_a_damaged_file_is_started_afresh(new_recorder, tmp_path, harm):
    recorder = new_recorder()
    recorder.add(turn(tokens_in=1))
    assert inputs(recorder) == [1]
    harm(tmp_path / "telemetry" / "turns.db")
    recorder.add(turn(tokens_in=2))
    assert inputs(recorder) == [2]


def test_the_thread_outlives_an_unusable_folder(new_recorder, tmp_path, caplog):
    (tmp_path / "telemetry").touch()
    recorder = new_recorder()
    recorder.add(turn(tokens_in=1))
    wait_until(lambda: "uncounted" in caplog.text)
    with pytest.raises(StoreError, match="telemetry"):
        inputs(recorder)
    (tmp_path / "telemetry").unlink()
    recorder.add(turn(tokens_in=2))
    reader = new_recorder()
    wait_until(lambda: inputs(reader) == [2])
