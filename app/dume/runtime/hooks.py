"""The work outside the store that follows a commit, whichever door it came through.

The index and live listeners need no hook: they follow the store's change feed.
"""

from functools import partial
from typing import TYPE_CHECKING

from dume.access.keys import personal_ids
from dume.core.names import Entity
from dume.kinds.memories.model import NUMBER as MEMORIES
from dume.projects.bindings import list_projects
from dume.projects.layers import common_personal
from dume.records.commit import Commit, Hook
from dume.records.copies import Copies
from dume.store.contract import SYSTEM_TENANT
from dume.store.mirror import Mirror

if TYPE_CHECKING:
    from dume.runtime import Runtime

# A command ends before an embedder could load, so the next recall embeds what it wrote.
_SERVED_ORIGINS = ("rest", "mcp", "human", "assistant", "window")


def standard_hooks(runtime: "Runtime") -> list[Hook]:
    mirrored = {kind.number for kind in runtime.kinds if kind.page_spaces}

    def changes_copies(commit: Commit) -> bool:
        return commit.erasing or any(step and step.kind in mirrored for step in commit.steps)

    return [
        Hook(lambda commit: commit.forgot, partial(_drop_conversations, runtime)),
        Hook(changes_copies, partial(_update_copies, runtime)),
        Hook(lambda commit: commit.erasing, partial(_erase_elsewhere, runtime)),
        Hook(_erases_old_data, partial(_drop_way_back, runtime)),
        Hook(_has_new_memories, partial(_embed, runtime)),
    ]


def _drop_conversations(runtime: "Runtime", commit: Commit) -> None:
    """Pins, the text of recent requests and remembered replies may all quote what is forgotten."""
    tenant = commit.author.grant.tenant
    for entity in (commit.entity, *_projects_above(runtime, commit)):
        runtime.cache.drop(tenant + entity.id)
    if commit.wiped:
        runtime.telemetry.forget(tenant + commit.entity.id)


def _projects_above(runtime: "Runtime", commit: Commit) -> list[Entity]:
    """All of them, if the entity is somebody's personal one."""
    tenant = commit.author.grant.tenant
    with runtime.store.read(SYSTEM_TENANT) as snapshot:
        personal = personal_ids(snapshot, tenant)
    with runtime.store.read(tenant) as snapshot:
        if commit.entity.id not in {*personal, common_personal(snapshot, runtime.settings).id}:
            return []
        return [project.entity for project in list_projects(snapshot)]


def _update_copies(runtime: "Runtime", commit: Commit) -> None:
    grant = commit.author.grant
    if not grant.tenant_name:  # a server's own job, whose changes that server's follower copies
        return
    assets = Mirror(runtime.settings.home, grant.tenant_name, commit.entity)
    copies = Copies(assets, runtime.store, runtime.kinds, grant.tenant, commit.entity)
    if commit.erasing:
        copies.prune()
    elif commit.undid or commit.forgot:
        copies.align()
    else:
        copies.refresh(step.ref for step in commit.steps if step)


def _erase_elsewhere(runtime: "Runtime", commit: Commit) -> list[str]:
    """Returns a note for each synced folder that could not be changed."""
    from dume.portable.sync import erase_forgotten
    from dume.search.index import WHOLE_TENANT

    tenant = commit.author.grant.tenant
    for scope in (commit.entity.id, WHOLE_TENANT):
        if runtime.index.path(tenant, scope).exists():
            runtime.index.use(tenant, scope, lambda _: None)
    return erase_forgotten(runtime.store, tenant, commit.entity)


def _erases_old_data(commit: Commit) -> bool:
    """Perhaps. Dume's own jobs erase nothing that a user wants gone, except from the bin."""
    is_wanted = commit.author.voice == "person" or commit.author.origin == "retention"
    return commit.erasing and commit.forgot and is_wanted


def _drop_way_back(runtime: "Runtime", _: Commit) -> list[str]:
    from dume.portable.way_back import drop_way_back

    return drop_way_back(runtime.settings.home)


def _has_new_memories(commit: Commit) -> bool:
    if commit.author.origin not in _SERVED_ORIGINS:
        return False
    return any(step and step.kind == MEMORIES for step in commit.steps)


def _embed(runtime: "Runtime", commit: Commit) -> None:
    runtime.recall.notice(commit.author.grant.tenant, commit.entity)
