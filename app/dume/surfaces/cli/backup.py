"""`dume backup` and `dume restore`, each for the whole home, beside a running server."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dume.core.errors import ConflictError, DatabaseError, DumeError, InvalidError
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.surfaces.cli.options import AsJson, Config
from dume.surfaces.cli.output import say, say_json, say_notes

if TYPE_CHECKING:
    from dume.portable.backup_file import Manifest
    from dume.portable.restore import Restore

File = Annotated[str, typer.Argument(metavar="FILE", help="The backup, a ZIP file.")]


def register(app: typer.Typer) -> None:
    for command in (backup, restore):
        app.command()(command)


def backup(
    file: File,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Write the whole home to one file, also while a server runs."""
    from dume.portable.backup import left_out, write_backup

    settings, target = load_settings(config), _path(file)
    with _file_errors(f"{target} was not written"):
        _check_target(target, force)
        with Runtime(settings) as runtime:
            is_current = runtime.store.catch_up()
            _spare_earlier_backup(target, runtime)
            manifest = write_backup(runtime.store, settings.home, target.resolve())
    notes = [f"{name} was left out: it is no pack." for name in left_out(settings.home, manifest)]
    if not is_current:
        notes.append("The database is out of reach. This is the replica, which may lag behind it.")
    if not manifest.cells:
        notes.append(f"The home {settings.home} holds no data.")
    facts = {**_facts(target, manifest), "revision": manifest.head, "current": is_current}
    _report(f"Wrote {manifest.cells:,} cells to {target}.", facts, notes, as_json)


def restore(
    file: File,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    add_keys: Annotated[
        bool, typer.Option("--add-keys", help="Add the backup's API keys to the home's own.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Make the home hold what a backup holds, also while a server runs."""
    from dume.portable.backup_file import open_backup
    from dume.portable.restore import Restore, holds_data

    settings, source = load_settings(config), _path(file)
    with (
        _file_errors("Nothing was restored"),
        open_backup(source) as saved,
        Runtime(settings) as runtime,
    ):
        if not runtime.store.catch_up():
            raise DatabaseError("The database is out of reach. Nothing was restored.")
        if not yes and holds_data(runtime.store):
            _ask(settings.home, saved.manifest)
        job = Restore(runtime.records, settings.home, saved, add_keys)
        revision = _carry_out(runtime, job)
    copy = job.safety_copy and str(job.safety_copy)
    if copy:
        job.notes.append(f"What the home held is in {copy}. Delete that once all is well.")
    facts = {**_facts(source, saved.manifest), "revision": revision, "safety_copy": copy}
    summary = f"Restored {saved.manifest.cells:,} cells, as of {_moment(saved.manifest)}."
    _report(summary, facts, job.notes, as_json)


def _carry_out(runtime: Runtime, job: "Restore") -> int:
    from dume.ops.mirrors import align_mirrors

    if not runtime.store.head() and (job.home / "pins").exists():
        runtime.cache.drop(b"")  # they are left from a store that was removed
    revision = job.load_cells()
    try:
        job.start_conversations_afresh(revision)
        job.place_files()
        if not align_mirrors(job.home, runtime.store):
            job.notes.append("Some copies under assets/ could not be brought up to date.")
    except (OSError, DumeError) as error:
        copy = f" What the home held is in {job.safety_copy}." if job.safety_copy else ""
        message = f"The data is restored, but a later step failed ({error}). Restore again.{copy}"
        raise DumeError(message, code="restore_unfinished") from None
    return revision


def _ask(home: Path, manifest: "Manifest") -> None:
    warning = (
        f"The home {home} holds data. A restore takes every tenant, on every node, back to "
        f"{_moment(manifest)}, and brings back what was forgotten since. "
        "What is there now is first saved under the home's backups/."
    )
    if not (sys.stdin and sys.stdin.isatty()):
        raise InvalidError(f"{warning} Add --yes to go ahead.", code="not_confirmed")
    say(warning, err=True)
    typer.confirm("Restore?", abort=True, err=True)


def _path(file: str) -> Path:
    if file in ("", "-"):
        raise InvalidError("FILE must name a file: a backup does not go through a pipe.")
    return Path(file).expanduser().absolute()


def _check_target(target: Path, force: bool) -> None:
    if not target.parent.is_dir():
        raise InvalidError(f"There is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise InvalidError(f"{target} is not a file. Name one, such as dume-backup.zip.")
    if target.exists() and not force:
        raise ConflictError(f"{target} exists. Add --force to replace it.", code="file_exists")


def _spare_earlier_backup(target: Path, runtime: Runtime) -> None:
    """A nightly `--force` must not destroy the backup of a home that was lost that day."""
    from zipfile import is_zipfile

    from dume.portable.restore import holds_data

    if is_zipfile(target) and not holds_data(runtime.store):
        raise ConflictError(
            f"The home {runtime.settings.home} holds no data, so {target} was kept. "
            "Check DUME_HOME, or restore from that file. To replace it anyway, delete it first.",
            code="home_empty",
        )


@contextmanager
def _file_errors(outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidError(f"{outcome}: {error}", code="unusable_path") from None


def _facts(path: Path, manifest: "Manifest") -> dict[str, object]:
    created = int(manifest.created.timestamp())
    return {"file": str(path), "created": created, "cells": manifest.cells, "files": manifest.files}


def _moment(manifest: "Manifest") -> str:
    return f"{manifest.created:%Y-%m-%d %H:%M %Z}"


def _report(summary: str, facts: dict[str, object], notes: list[str], as_json: bool) -> None:
    if as_json:
        return say_json({**facts, "notes": notes})
    say(summary)
    return say_notes(notes)
