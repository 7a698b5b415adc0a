"""`dume projects`. Folders are bound only here and by chats, since they are this machine's."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dume.core.errors import InvalidError, NotFoundError, excerpt
from dume.core.names import Entity
from dume.store.contract import DEFAULT_TENANT_NAME, SYSTEM_TENANT
from dume.surfaces.cli.opening import given_path, opened_home
from dume.surfaces.cli.options import AsJson, Config, TenantName
from dume.surfaces.cli.output import say, say_json, say_notes, show

if TYPE_CHECKING:
    from dume.ops.operation import Call
    from dume.projects.checkouts import Folder

Named = Annotated[str, typer.Argument(help="A project's name, or one of its folders.")]

app = typer.Typer(help="List, bind and merge the folders that have a memory of their own.")


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_projects()


@app.command("list")
def list_projects(
    as_json: AsJson = False, tenant: TenantName = DEFAULT_TENANT_NAME, config: Config = None
) -> None:
    """List the projects, with their folders."""
    from dume.ops import projects

    with opened_home(tenant, config) as call:
        show(projects.list_projects(call, {}), as_json=as_json)


@app.command()
def add(
    path: Annotated[str, typer.Argument(help="A folder; for a client elsewhere, as it has it.")],
    entity: Annotated[
        str | None, typer.Option(help="The project that it joins or becomes.")
    ] = None,
    as_json: AsJson = False,
    tenant: TenantName = DEFAULT_TENANT_NAME,
    config: Config = None,
) -> None:
    """Bind a folder, with all that is under it, to a project."""
    from dume.ops.projects import Project
    from dume.projects.bindings import Bind
    from dume.projects.finding import binding_by_hand, find_project

    folder = _folder(path)
    with opened_home(tenant, config) as call:
        with call.read() as snapshot:
            found = find_project(snapshot, folder)
        if found is None or folder.is_home:
            raise InvalidError(f"{folder.path} holds everything, so it is no project.")
        target = found.entity if entity is None else _fit_for_a_project(call, entity)
        binding = binding_by_hand(folder, whole_checkout=entity is None)
        project = call.runtime.records.commit(call.author, target, Bind([binding])).result
    show(Project.of(project), as_json=as_json)
    if not (Path(folder.path).is_dir() or as_json):
        undo = f"`dume projects remove {shlex.quote(folder.path)}`"
        say(f"This machine has no such folder. If you mistyped it, run {undo}.", err=True)
    if not (found.is_new or found.entity.id == target.id or as_json):
        merge = f"`dume projects merge {_quoted(found.entity)} {_quoted(target)}`"
        say(f"What it remembered so far stays in {found.entity.name}. {merge} moves it.", err=True)


@app.command()
def remove(
    project: Named,
    as_json: AsJson = False,
    tenant: TenantName = DEFAULT_TENANT_NAME,
    config: Config = None,
) -> None:
    """Unbind a folder, or all of a project's. Its memory stays, as an ordinary entity."""
    from dume.projects.bindings import Unbind, bound_at, read_project

    with opened_home(tenant, config) as call:
        with call.read() as snapshot:
            bound = bound_at(snapshot, _folder(project).path)
            named = bound.project if bound else read_project(snapshot, Entity.named(project).id)
        if named is None:
            raise _unknown(project)
        paths = [each.path for each in ([bound.binding] if bound else named.bindings)]
        call.runtime.records.commit(call.author, named.entity, Unbind(paths))
    if as_json:
        return say_json({"entity_id": named.name, "removed": paths})
    say(f"Unbound {', '.join(paths)} from {named.name}.")
    name = _quoted(named.entity)
    return say(f"To erase its memory: `dume forget-entity {name} --entity {name}`.", err=True)


@app.command()
def merge(
    source: Named,
    target: Named,
    as_json: AsJson = False,
    tenant: TenantName = DEFAULT_TENANT_NAME,
    config: Config = None,
) -> None:
    """Move the first project's folders and memory to the second, which wins any clash."""
    from dume.portable.moving import MergeInto, took_all
    from dume.records.bin import count_bin
    from dume.records.forget import ForgetEntity

    with opened_home(tenant, config) as call:
        old = _entity_of(call, source)
        new = _fit_for_a_project(call, _entity_of(call, target).name)
        if old.id == new.id:
            raise InvalidError(f"Both are the project {old.name}.")
        records = call.runtime.records
        merged = records.commit(call.author, new, MergeInto(old))
        with call.read() as snapshot:
            is_emptied = took_all(merged.result) and not count_bin(snapshot, old)
        if is_emptied:
            records.commit(call.author, old, ForgetEntity())
    notes = list(merged.result.notes)
    if not is_emptied:
        notes.append(f"{old.name} stays as an entity, since not all that it holds could be moved.")
    if as_json:
        return say_json({"entity_id": new.name, "added": merged.result.added, "notes": notes})
    say(f"Merged {old.name} into {new.name}.")
    return say_notes(notes)


def _folder(typed: str) -> "Folder":
    from dume.projects.checkouts import look_at
    from dume.projects.paths import is_absolute

    path = given_path(typed)
    return look_at(path if is_absolute(path) else str(Path(path).expanduser().absolute()))


def _entity_of(call: "Call", typed: str) -> Entity:
    from dume.projects.finding import known_project
    from dume.projects.paths import is_absolute
    from dume.records.entities import read_entity

    entity = Entity.named(typed)
    with call.read() as snapshot:
        if read_entity(snapshot, entity):
            return entity
        is_folder = is_absolute(typed) or Path(typed).expanduser().is_dir()
        if is_folder and (project := known_project(snapshot, _folder(typed))):
            return project
    raise _unknown(typed)


def _fit_for_a_project(call: "Call", name: str) -> Entity:
    from dume.access.keys import personal_ids
    from dume.projects.layers import UNNAMED, common_personal

    entity = Entity.named(name)
    with call.runtime.store.read(SYSTEM_TENANT) as snapshot:
        is_a_keys = entity.id in personal_ids(snapshot, call.grant.tenant)
    with call.read() as snapshot:
        common = common_personal(snapshot, call.runtime.settings)
    if is_a_keys or entity.id in (common.id, UNNAMED.id):
        raise InvalidError(f"{entity.name} is a personal entity, so it cannot be a project.")
    return entity


def _unknown(typed: str) -> NotFoundError:
    return NotFoundError(f"There is no project {excerpt(typed, 200)}. See `dume projects list`.")


def _quoted(entity: Entity) -> str:
    return shlex.quote(entity.name)
