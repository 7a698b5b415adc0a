"""The project of a folder on this machine, for a command or a stdio server."""

from contextlib import suppress
from pathlib import Path

from dume.access.grant import Grant
from dume.core.errors import DumeError
from dume.core.names import Entity
from dume.projects.bindings import Bind, list_projects
from dume.projects.checkouts import Checkout, Folder, look_at
from dume.projects.finding import Found, find_project
from dume.records.commit import Records
from dume.records.policy import Author
from dume.settings import Settings


def folders_decide(settings: Settings) -> bool:
    """A setting that names an entity outranks every folder."""
    is_named = "default_entity_id" in settings.model_fields_set
    return settings.entity_from_working_directory and not is_named


def folder_here() -> Folder | None:
    try:
        return look_at(str(Path.cwd()))
    except OSError:  # it has been deleted
        return None


def checkout_here() -> Checkout | None:
    folder = folder_here()
    return folder.checkout if folder else None


def project_here(records: Records, grant: Grant) -> Entity | None:
    """Only a known one, and only where no setting names an entity."""
    folder = folder_here() if folders_decide(records.settings) else None
    return project_of(records, grant, folder) if folder else None


def project_to_write_in(records: Records, grant: Grant) -> Entity | None:
    """A repository gets one if the home has others, all of which would see a personal write."""
    folder = folder_here() if folders_decide(records.settings) else None
    if folder and folder.checkout:
        with records.store.read(grant.tenant) as snapshot:
            found = find_project(snapshot, folder) if any(list_projects(snapshot)) else None
        if found and found.is_new:
            save_found(records, grant, found)
    return project_of(records, grant, folder) if folder else None


def is_in_a_project(records: Records, grant: Grant) -> bool:
    """Or in a repository whose first write would make one."""
    if project_here(records, grant):
        return True
    if not (folders_decide(records.settings) and checkout_here()):
        return False
    with records.store.read(grant.tenant) as snapshot:
        return any(list_projects(snapshot))


def project_of(records: Records, grant: Grant, folder: Folder) -> Entity | None:
    """Only a known one."""
    with records.store.read(grant.tenant) as snapshot:
        found = find_project(snapshot, folder)
    if found is None or found.is_new:
        return None
    with suppress(DumeError):  # the answer holds all the same
        save_found(records, grant, found)
    return found.entity


def save_found(records: Records, grant: Grant, found: Found) -> None:
    if found.unsaved:
        author = Author.upkeep("projects", grant.tenant)
        records.commit(author, found.entity, Bind([found.unsaved]))
