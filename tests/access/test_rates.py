from contextlib import closing

import pytest

from dume.access.rates import Rates
from dume.core.errors import LimitError


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def rates(tmp_path, clock):
    with closing(Rates(tmp_path, clock)) as rates:
        yield rates


def wait_for(rates, per_minute, key="a"):
    try:
        rates.admit(key, per_minute)
    except LimitError as error:
        return error.retry_after
    return 0


@pytest.mark.parametrize(("per_minute", "wait"), [(1, 60), (7, 9), (60, 1), (600, 1)])
def test_waiting_as_told_is_enough_however_often_it_was_refused(rates, clock, per_minute, wait):
    waits = [wait_for(rates, per_minute) for _ in range(per_minute + 20)]
    assert waits == [0] * per_minute + [wait] * 20
    assert rates.used("a", per_minute) == per_minute and wait_for(rates, per_minute, "b") == 0
    clock.now += wait
    assert wait_for(rates, per_minute) == 0


def test_a_steady_caller_gets_the_rate_and_idling_saves_up_only_a_minute(rates, clock):
    wait_for(rates, 30)
    clock.now += 3600
    admitted = 0
    for _ in range(2401):  # ten minutes
        admitted += wait_for(rates, 30) == 0
        clock.now += 0.25
    assert admitted == 30 + 10 * 30


def test_a_lowered_limit_or_a_clock_set_back_locks_nobody_out(rates, clock):
    for _ in range(500):
        rates.admit("a", 500)
    clock.now -= 3600
    assert wait_for(rates, 2) == 30
    clock.now += 30
    assert wait_for(rates, 2) == 0


def test_lost_counts_start_afresh(rates, tmp_path):
    rates.admit("a", 1)
    (tmp_path / "rates/data.mdb").write_bytes(b"damaged")
    assert [wait_for(rates, 1) for _ in range(3)] == [0, 0, 60]
