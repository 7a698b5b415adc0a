"""`dume init`, `sync` and `export`: the commands that work on the user's own files."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from dume.core.errors import InvalidError, NotFoundError, excerpt
from dume.core.names import EVERY_ENTITY, Entity
from dume.store.contract import DEFAULT_TENANT_NAME
from dume.surfaces.cli.importing import import_path
from dume.surfaces.cli.opening import file_errors, given_path, opened_call, opened_home, write_lines
from dume.surfaces.cli.options import AsJson, Config, EntityName, Personal, TenantName
from dume.surfaces.cli.output import counted, say, say_json, say_notes

if TYPE_CHECKING:
    from dume.ops.operation import Call
    from dume.portable.folder import AgentFolder
    from dume.portable.sync import Sync

Repository = Annotated[str, typer.Argument(metavar="PATH", help="The repository.")]
FolderEntity = Annotated[
    str | None,
    typer.Option("--entity", help="Whose memory; else the folder's last, or its project."),
]

_NEW_PROJECT = (
    "The folder gets a project of its own, {0}. What you saved in the personal entity is not "
    "shared, unless you pass `--entity {1}`."
)
_SHARES_PERSONAL = (
    "This folder shares the personal entity {0}, with all that you save as `global`. To share "
    "its project instead, pass `--entity {1}`."
)


def register(app: typer.Typer) -> None:
    for command in (init, sync, export):
        app.command()(command)
    app.command("import")(import_path)


def init(
    path: Repository = ".",
    as_json: AsJson = False,
    entity: FolderEntity = None,
    tenant: TenantName = DEFAULT_TENANT_NAME,
    config: Config = None,
) -> None:
    """Set up .agent/ in a repository, so that learnings can travel through git."""
    from dume.portable.folder import AgentFolder

    with opened_home(tenant, config) as call, file_errors():
        job, is_settled, note = _sharing(call, AgentFolder.inside(Path(given_path(path))), entity)
        written = job.set_up(is_settled=is_settled)
    if note:
        say(note, err=True)
    if as_json:
        return say_json({**_whose(job), "written": written})
    state = "is ready" if written else "was set up already"
    return say(f"{job.folder.path} {state}. `dume sync` shares the entity {job.entity.name} there.")


def sync(
    path: Repository = ".",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and change nothing.")] = False,
    as_json: AsJson = False,
    entity: FolderEntity = None,
    tenant: TenantName = DEFAULT_TENANT_NAME,
    config: Config = None,
) -> None:
    """Bring a repository's .agent/ and the entity's memories into step, both ways."""
    from dume.portable.folder import AgentFolder

    with opened_home(tenant, config) as call, file_errors():
        folder = AgentFolder.nearest(Path(given_path(path)))
        job, _, note = _sharing(call, folder, entity, dry_run=dry_run)
        report = job.run(dry_run=dry_run)
    if note:
        report.notes.append(note)
    if report.store["archived"]:
        report.notes.append("A memory whose entry is gone is archived, and returns if that does.")
    if dry_run:
        report.notes.append("A dry run: nothing was changed.")
    if as_json:
        skipped = [each._asdict() for each in report.skipped]
        return say_json({**_whose(job), **vars(report), "skipped": skipped})
    say(f"Entity {job.entity.name}: {counted(report.store, 'no change')}.")
    say(f"{job.folder.path}: {counted(report.files, 'no change')}.")
    for each in report.skipped:
        say(f"Skipped {each.path}, line {each.line}: {each.reason}", err=True)
    return say_notes(report.notes)


def export(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Or - for standard output.")] = "-",
    entity: EntityName = None,
    personal: Personal = False,
    tenant: TenantName = DEFAULT_TENANT_NAME,
    config: Config = None,
) -> None:
    """Write an entity's records as JSON lines."""
    from dume.portable.exporting import export_lines, left_out
    from dume.records.entities import read_entity

    with (
        opened_call(entity, tenant, config, personal=personal) as call,
        call.read() as snapshot,
        file_errors(),
    ):
        if not read_entity(snapshot, call.entity):
            message = f"The entity {excerpt(call.entity.name)} has nothing to export."
            raise NotFoundError(message, code="unknown_entity")
        write_lines(file, export_lines(snapshot, call.entity, call.runtime.kinds))
        missing = list(left_out(snapshot, call.entity, call.runtime.kinds))
    if file != "-":
        say(f"Exported the entity {call.entity.name} to {file}.", err=True)
    say_notes(missing)


class _Sharing(NamedTuple):
    job: "Sync"
    is_settled: bool = True  # else the default entity only stands in for a project
    note: str = ""


def _sharing(
    call: "Call", folder: "AgentFolder", named: str | None, *, dry_run: bool = False
) -> _Sharing:
    """The entity that is named, else the folder's last, else a setting's, else its project.

    What is personal must not get into git unasked. But until a home has a project, the default
    entity holds all that was saved, so there it stands in for a folder that has no remote server.
    """
    from dume.portable.ledger import entity_of
    from dume.projects.bindings import list_projects
    from dume.projects.checkouts import look_at
    from dume.projects.finding import find_project
    from dume.projects.here import folders_decide, save_found
    from dume.projects.paths import is_absolute

    if named is not None:
        return _Sharing(_sync_of(call, call.grant.entity(named, call.entity.name), folder))
    here = look_at(str(folder.path.parent))
    origin = here.checkout.origin if here.checkout else ""
    is_published = bool(origin) and not is_absolute(origin)
    with call.read() as snapshot:
        last = entity_of(snapshot, folder)
        found = find_project(snapshot, here)
        keeps_apart = is_published or any(list_projects(snapshot))
    default = call.entity
    if not folders_decide(call.runtime.settings):
        return _Sharing(_sync_of(call, last or default, folder))
    if last:
        note = ""
        if last.id == default.id and found and keeps_apart:
            note = _SHARES_PERSONAL.format(default.name, shlex.quote(found.entity.name))
        return _Sharing(_sync_of(call, last, folder), note=note)
    if found is None or (found.is_new and not keeps_apart):
        return _Sharing(_sync_of(call, default, folder), is_settled=False)
    if not dry_run:
        save_found(call.runtime.records, call.grant, found)
    note = _NEW_PROJECT.format(found.entity.name, default.name) if found.is_new else ""
    return _Sharing(_sync_of(call, found.entity, folder), note=note)


def _sync_of(call: "Call", entity: Entity, folder: "AgentFolder") -> "Sync":
    from dume.kinds.memories.model import SYNC
    from dume.portable.sync import Sync

    if entity.name == EVERY_ENTITY:
        raise InvalidError("The entity * is for searching. Name one.", code="invalid_entity")
    return Sync(call.runtime.records, replace(call.author, origin=SYNC), entity, folder)


def _whose(job: "Sync") -> dict[str, str]:
    return {"entity_id": job.entity.name, "folder": str(job.folder.path)}
