"""What the upstream gets changes only on purpose: `scripts/promises prompts` records it anew."""

import pytest

from tests.compatibility.prompts import SCENARIOS, play, recording_of


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_the_upstream_gets_the_recorded_bytes(scenario, gateway, upstream):
    sent = play(scenario, gateway, upstream)
    assert sent.splitlines() == recording_of(scenario).read_bytes().splitlines()
