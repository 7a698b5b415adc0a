import pytest

from dume.runtime import Runtime
from dume.settings import load_settings
from tests.records.desk import Desk


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    with Runtime(load_settings(home=tmp_path_factory.mktemp("home"), code_graph=False)) as opened:
        yield opened


@pytest.fixture
def new_desk(runtime, tmp_path):
    def make():
        desk = Desk(runtime, tmp_path)
        desk.set_mode("commit")
        return desk

    return make


@pytest.fixture
def desk(new_desk):
    return new_desk()
