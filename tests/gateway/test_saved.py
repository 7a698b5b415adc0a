from dume.access.grant import OPEN_GRANT
from dume.core.names import Entity
from dume.gateway.saved import SavedCache
from dume.projects.layers import Layers
from dume.runtime import Runtime
from dume.settings import load_settings
from tests.support.cli import Cli

LAYERS = Layers(Entity.named("shop"), Entity.named("default"))


def test_what_is_kept_lasts_until_another_process_changes_either_layer(tmp_path):
    cli = Cli(tmp_path)
    cli.ok("set", "db", "postgres", "--entity", "shop")
    cli.ok("set", "editor", "vim")

    with Runtime(load_settings(home=tmp_path)) as runtime:
        cache = SavedCache(runtime.store, runtime.settings)

        def read():
            with runtime.store.read(OPEN_GRANT.tenant) as snapshot:
                return cache.read(snapshot, OPEN_GRANT.tenant, LAYERS)

        first = read()
        assert cli.process("set", "db", "sqlite", "--entity", "elsewhere").status == 0
        cache.sweep()
        assert read() is first
        assert cli.process("set", "editor", "emacs").status == 0
        assert read().block.entries == {"DB": "DB=postgres", "EDITOR": "EDITOR=emacs"}

        assert cli.process("forget", "--keys", "db", "--entity", "shop").status == 0
        cache.sweep()
        assert len(cache) == 0
        assert read().block.entries == {"EDITOR": "EDITOR=emacs"}
