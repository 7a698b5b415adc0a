from contextlib import closing

import pytest

from dume.core.errors import StoreError
from dume.store.contract import SYSTEM_TENANT, Actor
from dume.store.local import LocalStore
from dume.store.migrations import MIGRATIONS
from dume.store.versions import FORMAT

NEWER_DUME = """
    import lmdb
    from dume.store.versions import FORMAT, set_format
    with lmdb.open(str(path), max_dbs=1) as env, env.begin(write=True) as txn:
        set_format(txn, env.open_db(b"meta", txn), FORMAT + 1)
"""


def test_a_newer_format_is_refused_by_name_even_by_a_running_writer(tmp_path, spawn):
    with closing(LocalStore(tmp_path)) as running:
        assert spawn(NEWER_DUME, tmp_path).wait() == 0
        with pytest.raises(StoreError, match=f"has format {FORMAT + 1}"):
            running.write(lambda _: None, by=Actor(SYSTEM_TENANT, "cli")).result()
    before = (tmp_path / "data.mdb").read_bytes()
    for _ in range(2):  # a refusal releases the files
        with pytest.raises(StoreError, match=f"format {FORMAT + 1}.*format {FORMAT}.*Upgrade Dume"):
            LocalStore(tmp_path)
    assert (tmp_path / "data.mdb").read_bytes() == before


def test_every_format_after_the_first_has_its_migration():
    assert list(MIGRATIONS) == list(range(2, FORMAT + 1))
