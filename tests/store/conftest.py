import subprocess
import sys
import textwrap
from collections import defaultdict
from contextlib import closing

import pytest

from dume.store.local import LocalStore
from dume.store.postgres.store import PostgresStore

PRELUDE = """
import sys
from pathlib import Path
from dume.store.contract import Actor, tenant_named
from dume.store.local import LocalStore
from dume.store.spaces import Space
path, *args = Path(sys.argv[1]), *sys.argv[2:]
tenant = tenant_named("alice")
actor = Actor(tenant, "cli")
"""


@pytest.fixture(params=["local", "postgres"])
def open_store(request, tmp_path):
    """Opens the authority under test; the same name opens the same data."""
    if request.param == "local":
        return lambda name="store", **options: LocalStore(tmp_path / name, **options)
    urls = defaultdict(request.getfixturevalue("postgres").new_schema)

    def open_node(name="store", **options):
        store = PostgresStore(tmp_path / name, urls[name], timeout=20, **options)
        assert store.catch_up()
        return store

    return open_node


@pytest.fixture
def store(open_store):
    with closing(open_store()) as opened:
        yield opened


@pytest.fixture
def spawn():
    """Runs a script in another process, which does not outlive the test."""
    children = []

    def start(script, *args):
        command = [sys.executable, "-uc", PRELUDE + textwrap.dedent(script), *map(str, args)]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        children.append(child)
        return child

    yield start
    for child in children:
        with child:
            child.kill()
