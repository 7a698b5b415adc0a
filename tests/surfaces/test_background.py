import threading
import time

import pytest

from dume.surfaces.jobs.background import Background, JobLease, standard_jobs
from tests.support import chat
from tests.support.gateway import wait_until
from tests.support.minds import Mind, answering
from tests.support.replies import Gate

PAUSE = 0.005


class Chore:
    name = "chore"

    def __init__(self, work):
        self.run, self.looks = work, 0

    def is_due(self, tick):
        self.looks += 1
        return True


@pytest.fixture
def mind(tmp_path, upstream):
    judged = {"judge_model": "small", "judge_base_url": upstream.url}
    with Mind(tmp_path, dream_hours=1e-6, **judged) as mind:
        yield mind


def running(mind, *jobs):
    return Background(mind.store, lambda: iter(jobs) if jobs else standard_jobs(mind), PAUSE)


def test_a_lease_has_one_holder_until_it_is_released_or_lapses(mind):
    first, second = JobLease(mind.store, "job"), JobLease(mind.store, "job", seconds=0.05)
    assert first.take() and not second.take() and JobLease(mind.store, "other").take()
    second.release()
    assert not second.take()
    first.release()
    assert second.take()
    wait_until(first.take)
    assert not second.keep()


def test_a_job_runs_in_one_place_at_a_time_and_moves_when_that_stops(mind):
    runners = []

    def work(tick):
        runners.append(threading.current_thread())
        while True:
            time.sleep(PAUSE)
            tick()

    one, other = Chore(work), Chore(work)
    with running(mind, one):
        wait_until(lambda: runners)
        waiting = running(mind, other).__enter__()
        wait_until(lambda: other.looks > 3)
        assert len(runners) == 1
    wait_until(lambda: len(runners) == 2)
    waiting.__exit__()
    wait_until(lambda: not any(each.is_alive() for each in runners))


def test_a_failing_job_rests_and_spares_the_others(mind, caplog):
    broken, sound = Chore(lambda tick: 1 / 0), Chore(lambda tick: None)
    sound.name = "sound"
    with running(mind, broken, sound):
        wait_until(lambda: sound.looks > 3)
    assert broken.looks == 1 and "The job chore failed" in caplog.text


def test_nothing_is_written_while_there_is_nothing_to_do(mind):
    mind.add("Not yet approved.", status="proposed")
    head, counter = mind.store.head(), Chore(None)
    counter.is_due = lambda tick: Chore.is_due(counter, tick) and False
    with running(mind, *standard_jobs(mind), counter):
        wait_until(lambda: counter.looks > 10)
    assert mind.store.head() == head


def test_stopping_does_not_wait_for_the_judge(mind, upstream):
    gate = Gate()
    upstream.script(chat.says('{"type": "fact", "importance": "low"}').after(gate))
    memory = mind.add("Maya keeps bees.")
    with running(mind) as background:
        wait_until(lambda: upstream.calls)
    assert background._thread.is_alive() and JobLease(mind.store, "judge").take()
    gate.set()
    wait_until(lambda: not background._thread.is_alive())
    assert mind.now(memory) == memory


def test_a_server_judges_and_dreams_by_itself(new_gateway, upstream):
    answering(upstream, Appraisal={"type": "event", "importance": "high"})
    gateway = new_gateway(toml='judge_model = "small"\ndream_hours = 0.0001\nembedder = "off"')
    with Mind(gateway.home) as mind:
        for number in range(3):
            mind.add(f"Deploy {number} failed.", kind="episodic", metadata={"skill_action": "ops"})
        gateway.start()
        wait_until(lambda: mind.memories(type="lesson") and len(mind.memories(type="event")) == 3)
    assert gateway.http.post("/api/dream", json={}).json()["lessons"] == []
    gateway.stop()
    assert "Traceback" not in gateway.logs
