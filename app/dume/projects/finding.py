"""From a folder to its project. Every door decides it here.

The first of these holds: the nearest bound folder within the checkout; the project of the same
origin; a folder above the checkout that was bound by hand; a new project.
"""

from collections.abc import Iterator
from itertools import chain, count
from typing import NamedTuple

from msgspec.structs import replace

from dume.core.names import MAX_ENTITY_NAME, Entity
from dume.projects import paths
from dume.projects.bindings import (
    Binding,
    Bound,
    Project,
    bound_at,
    is_project,
    list_projects,
    project_of_origin,
)
from dume.projects.checkouts import Checkout, Folder, checkout_around
from dume.records.entities import read_entity
from dume.store.contract import Snapshot


class Found(NamedTuple):
    entity: Entity
    unsaved: Binding | None = None  # what the store has yet to learn
    is_new: bool = False


def find_project(snapshot: Snapshot, folder: Folder) -> Found | None:
    """None for a home folder."""
    bound = _nearest(snapshot, folder)
    if bound and bound.binding.path == folder.path:
        return _kept_current(bound, folder)
    found = _kept_current(bound, folder) if bound else _by_repository(snapshot, folder)
    namesake = _namesake(snapshot, folder.stated)
    if bound and not namesake:
        return found
    binding = binding_for(folder)
    # A checkout that has an entity of its own name keeps it, whichever folder is seen first.
    of_checkout = _namesake(snapshot, binding.path)
    is_a_part = of_checkout is not None and binding.path != folder.path
    if namesake and (found or folder.is_home or is_a_part):
        return Found(namesake, Binding(folder.path, in_repository=folder.in_repository))
    if folder.is_home:
        return found
    if namesake := namesake or of_checkout:
        return Found(namesake, binding)
    if found:
        return found
    return Found(_new_entity(snapshot, binding), binding, is_new=True)


def known_project(snapshot: Snapshot, folder: Folder) -> Entity | None:
    """It makes no new one."""
    found = find_project(snapshot, folder)
    return found.entity if found and not found.is_new else None


def binding_for(folder: Folder) -> Binding:
    """Of the whole checkout, if the folder is in one."""
    checkout = folder.checkout
    if checkout is None:
        return Binding(folder.path, in_repository=folder.in_repository)
    return Binding(checkout.main, checkout.origin, checkout.born, in_repository=True)


def binding_by_hand(folder: Folder, *, whole_checkout: bool) -> Binding:
    """A part of a checkout can be a project of its own, as in a monorepo."""
    checkout = folder.checkout
    if checkout and folder.path != checkout.top and not whole_checkout:
        in_main = checkout.main + folder.path[len(checkout.top) :]
        return Binding(in_main, in_repository=True, by_hand=True)
    return replace(binding_for(folder), by_hand=True)


def _nearest(snapshot: Snapshot, folder: Folder) -> Bound | None:
    for path in _folders_above(folder):
        bound = bound_at(snapshot, path)
        if (
            bound
            and _covers(bound.binding, folder)
            and not _is_cloned_over(snapshot, bound, folder)
        ):
            return bound
    return None


def _is_cloned_over(snapshot: Snapshot, bound: Bound, folder: Folder) -> bool:
    """A known project's clone stands where a repository with no remote used to."""
    old, checkout = bound.binding, folder.checkout
    if checkout is None or old.origin or old.born in (0, checkout.born):
        return False
    return project_of_origin(snapshot, checkout.origin) is not None


def _folders_above(folder: Folder) -> Iterator[str]:
    checkout = folder.checkout
    if checkout is None:
        return paths.upwards(folder.path)
    own = paths.upwards(folder.path, checkout.top)
    if checkout.main == checkout.top:
        return own
    in_main = checkout.main + folder.path[len(checkout.top) :]
    return chain(own, paths.upwards(in_main, checkout.main))


def _covers(binding: Binding, folder: Folder) -> bool:
    checkout = folder.checkout
    if checkout:
        return not _was_replaced(binding, checkout)
    if binding.by_hand or paths.compared(binding.path) == paths.compared(folder.path):
        return True
    if binding.in_repository is not None and folder.in_repository is not None:
        if binding.in_repository != folder.in_repository:
            return False
        if binding.in_repository:
            return not paths.is_home(binding.path)
    return not paths.holds_projects(binding.path)


def _was_replaced(binding: Binding, checkout: Checkout) -> bool:
    """Another repository has been cloned in its place, which a renamed remote must not pass for."""
    has_other_origin = bool(binding.origin) and binding.origin != checkout.origin
    return has_other_origin and binding.born != checkout.born


def _kept_current(bound: Bound, folder: Folder) -> Found:
    """A remote may have been added or renamed."""
    old, checkout = bound.binding, folder.checkout
    if checkout is None or old.path != checkout.main:
        return Found(bound.project.entity)
    if (old.origin, old.born) == (checkout.origin, checkout.born):
        return Found(bound.project.entity)
    new = Binding(old.path, checkout.origin, checkout.born, True, old.by_hand)
    return Found(bound.project.entity, new)


def _by_repository(snapshot: Snapshot, folder: Folder) -> Found | None:
    checkout = folder.checkout
    if checkout is None:
        return None
    if project := _of_same_origin(snapshot, checkout):
        return Found(project.entity, binding_for(folder))
    for path in paths.upwards(checkout.main.rpartition("/")[0]):
        bound = bound_at(snapshot, path)
        if bound and bound.binding.by_hand:
            return Found(bound.project.entity)
    return None


def _of_same_origin(snapshot: Snapshot, checkout: Checkout) -> Project | None:
    # An origin may be a folder: that of a known project, or this one.
    origin = checkout.origin or checkout.main
    if project := project_of_origin(snapshot, origin):
        return project
    if not checkout.origin:
        return None
    if source := bound_at(snapshot, origin):
        return source.project
    for project in list_projects(snapshot):  # one may have got the remote since it was last used
        if any(_origin_now(each) == origin for each in project.bindings):
            return project
    return None


def _origin_now(binding: Binding) -> str:
    checkout = checkout_around(binding.path)
    if checkout and checkout.main == binding.path and not _was_replaced(binding, checkout):
        return checkout.origin
    return ""


def _namesake(snapshot: Snapshot, path: str) -> Entity | None:
    """An entity that is named after the folder has that folder's memory already."""
    entity = Entity.named(paths.as_name(path))
    if read_entity(snapshot, entity) is None or is_project(snapshot, entity):
        return None
    return entity


def _new_entity(snapshot: Snapshot, binding: Binding) -> Entity:
    by_path = paths.as_name(binding.path)
    numbered = (f"{by_path[: MAX_ENTITY_NAME - 8]} ({number})" for number in count(2))
    names = chain(filter(None, [paths.as_name(binding.origin), by_path]), numbered)
    return next(each for each in map(Entity.named, names) if not is_project(snapshot, each))
