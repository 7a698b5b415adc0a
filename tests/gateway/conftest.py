import uuid
from contextlib import closing

import pytest

from tests.support.gateway import Gateway


@pytest.fixture(scope="module")
def proposing(shared_upstream, tmp_path_factory):
    env = {"DUME_ASSISTANT_WRITES": "propose"}
    with closing(Gateway(tmp_path_factory.mktemp("held"), shared_upstream.url, env=env)) as gateway:
        yield gateway.start()


@pytest.fixture
def held(proposing):
    """An entity of a gateway that holds every write of a model."""
    return proposing.entity(uuid.uuid4().hex)
