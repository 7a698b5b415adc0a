"""`dume check`, `dume reindex`, `dume purge` and `dume migrate`, each for the whole home."""

from pathlib import Path

import typer

from dume.core.errors import ConflictError
from dume.settings import Settings, load_settings
from dume.surfaces.cli.options import AsJson, Config
from dume.surfaces.cli.output import say, show


def register(app: typer.Typer) -> None:
    for command in (check, reindex, purge, migrate):
        app.command()(command)


def check(as_json: AsJson = False, config: Config = None) -> None:
    """Verify the store and the index. Exits with 1 if either is damaged."""
    from dume.ops import upkeep

    result = upkeep.check(load_settings(config))
    if as_json or result.faults:
        show(result, as_json=as_json)
    else:
        say(f"The store and the index are sound. Entities checked: {result.entities:,}.")
    if result.faults:
        raise typer.Exit(1)


def reindex(as_json: AsJson = False, config: Config = None) -> None:
    """Rebuild the search index from the store."""
    from dume.ops import upkeep

    show(upkeep.reindex(load_settings(config)), as_json=as_json)


def purge(as_json: AsJson = False, config: Config = None) -> None:
    """Rewrite the home so that no file holds what was forgotten. Nothing else may have it open."""
    from dume.ops import upkeep

    result = upkeep.purge(_unserved(config))
    if as_json:
        return show(result, as_json=True)
    say(
        f"The store took {result.store_bytes_before:,} bytes, and now {result.store_bytes_after:,}."
    )
    for path in result.backups_kept:
        say(f"{path} was kept, and may hold what was forgotten. Delete it if you can do without.")
    return None


def migrate(as_json: AsJson = False, config: Config = None) -> None:
    """Move the home into the empty database at DUME_DATABASE_URL, and make it a replica."""
    from dume.ops import upkeep

    result = upkeep.migrate(_unserved(config))
    if as_json:
        show(result, as_json=True)
    else:
        say(f"Moved {result.cells:,} cells. From now on, this home needs DUME_DATABASE_URL.")


def _unserved(config: Path | None) -> Settings:
    from dume.surfaces.server.daemon import find_server

    settings = load_settings(config)
    if server := find_server(settings.home):
        raise ConflictError(
            f"The server (process {server.pid}) has {settings.home} open. Run `dume stop` first.",
            code="home_in_use",
        )
    return settings
