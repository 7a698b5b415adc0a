"""`dume import`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dume.core.errors import DumeError, InvalidError, excerpt
from dume.store.contract import DEFAULT_TENANT_NAME, SYSTEM_TENANT
from dume.surfaces.cli.opening import (
    file_errors,
    given_path,
    opened_call,
    opened_home,
)
from dume.surfaces.cli.options import AsJson, Config, EntityName, Personal, TenantName
from dume.surfaces.cli.output import counted, say, say_json, say_notes

if TYPE_CHECKING:
    from dume.importing.job import Job
    from dume.importing.recognising import Source
    from dume.ops.operation import Call

_STOPPED = "What was imported until then stays. Run the command again to go on, or `dume undo`."


def import_path(
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="A file or folder, or - for standard input.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and change nothing.")] = False,
    forgotten: Annotated[
        bool, typer.Option("--forgotten", help="Bring back what was forgotten here.")
    ] = False,
    key: Annotated[
        str, typer.Option(metavar="NAME", help="The API key whose holder had the conversations.")
    ] = "",
    as_json: AsJson = False,
    entity: EntityName = None,
    personal: Personal = False,
    tenant: TenantName = DEFAULT_TENANT_NAME,
    config: Config = None,
) -> None:
    """Bring in an export of Dume's, or another program's memory or transcripts."""
    from dume.importing.job import Job
    from dume.importing.recognising import recognise, recognise_pipe

    with file_errors():
        if path == "-":
            source = recognise_pipe("The input", sys.stdin.buffer)
        else:
            source = recognise(Path(given_path(path)).expanduser())
    is_named = entity is not None or personal
    if source.names_entities and not is_named:
        opened = _opened_here(tenant, config)
    else:
        opened = opened_call(entity, tenant, config, personal=personal)
    with opened as call:
        _check_key(call, key)
        job = Job(call, is_named, dry_run, forgotten, key)
        _run(source, job, shows_progress=sys.stderr.isatty() and not as_json)
    if as_json:
        return say_json(_as_json(source, job))
    return _show(source, job)


@contextmanager
def _opened_here(tenant: str, config: Path | None) -> Iterator["Call"]:
    """On the entity that `dume undo` would use here, without saying that all goes there."""
    from dume.projects.here import project_here

    with opened_home(tenant, config) as call:
        yield replace(call, entity=project_here(call.runtime.records, call.grant) or call.entity)


def _check_key(call: "Call", name: str) -> None:
    from dume.access.keys import list_keys

    with call.runtime.store.read(SYSTEM_TENANT) as snapshot:
        keys = [each for each in list_keys(snapshot) if each.tenant == call.grant.tenant_name]
    if name and name not in (each.name or each.id for each in keys):
        raise InvalidError(f"No API key has the name {excerpt(name)}. See `dume keys list`.")


def _run(source: "Source", job: "Job", *, shows_progress: bool) -> None:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, disable=not shows_progress)
    reading = bar.add_task(f"Reading {source.label}", total=source.size or None)
    job.advance = partial(bar.advance, reading)
    with bar:
        try:
            with file_errors():
                source.run(job)
        except DumeError as error:
            if job.series:
                error.message = f"{error.message} {_STOPPED}"
            raise
        finally:
            job.finish()
        bar.add_task("Indexing", total=None)
        job.index()


def _as_json(source: "Source", job: "Job") -> dict[str, object]:
    entities = [
        {"entity_id": entity.name, "added": report.added, "passed_over": report.passed_over}
        for entity, report in job.reports.items()
    ]
    return {
        "entity_id": job.call.entity.name,
        "source": source.label,
        "dry_run": job.dry_run,
        "added": job.total.added,
        "passed_over": job.total.passed_over,
        "entities": entities,
        "notes": job.notes,
    }


def _show(source: "Source", job: "Job") -> None:
    verb = "Would add" if job.dry_run else "Added"
    added = {entity.name: report.added for entity, report in job.reports.items() if report.added}
    for name, counts in added.items():
        say(f"{verb} to the entity {name}: {counted(counts, '')}.")
    if not added:
        say(f"{verb} to the entity {job.call.entity.name}: nothing.")
    if passed_over := job.total.passed_over:
        say(f"There already, or forgotten (see --forgotten): {counted(passed_over, '')}.")
    say_notes(job.notes)
    if job.dry_run:
        say(f"A dry run of {source.label}: nothing was changed.", err=True)
    elif job.series:
        say(f"That was {source.label}. `dume undo` takes all of it back.", err=True)
