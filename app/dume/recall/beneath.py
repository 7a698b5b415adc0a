"""What recall may show of the personal entity, in a project."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from heapq import merge

from msgspec import structs

from dume.core.comparing import comparable
from dume.kinds.documents.files import File, files_with, list_files, read_file
from dume.kinds.documents.folders import UPLOADS, list_folders
from dume.kinds.memories.model import Memory
from dume.kinds.memories.reading import memory_at, memory_with_key
from dume.kinds.registers.layered import layered_register
from dume.kinds.registers.state import read_register
from dume.projects.checkouts import look_at
from dume.projects.finding import find_project
from dume.projects.layers import UNINTENDED_ORIGINS, Layers
from dume.recall.hits import Filters, Recalled
from dume.search.lexical import Match
from dume.store.contract import Snapshot, Store, Tenant
from dume.store.spaces import Space


class Beneath:
    """One query's view. It reads the disk, to tell which repository a file is in."""

    def __init__(self, store: Store, tenant: Tenant, layers: Layers) -> None:
        self._store = store
        self._tenant = tenant
        self._layers = layers
        self._shows_folder = cache(self._is_in_no_other_project)

    def filters(self, asked: Filters) -> Filters:
        origins = (*asked.except_origins, *UNINTENDED_ORIGINS)
        narrowed = replace(asked, except_origins=origins, shows_file=self.shows_file)
        with self._store.read(self._tenant) as snapshot:
            folders = list_folders(snapshot, self._layers.entities[-1].id)
        may_show = any(each.path == UPLOADS or self._shows_folder(each.path) for each in folders)
        if may_show or asked.scope == "documents":
            return narrowed
        return replace(narrowed, scope="memories")  # or each passage would be read to be left out

    def shows_every_file(self) -> bool:
        """The code graph crosses folders, so it shows whole or not at all."""
        with self._store.read(self._tenant) as snapshot:
            return all(map(self.shows_file, list_files(snapshot, self._layers.entities[-1].id)))

    def shows_file(self, file: File) -> bool:
        return file.folder == UPLOADS or self._shows_folder(file.location.rpartition("/")[0])

    def shows_match(self, snapshot: Snapshot, match: Match) -> bool:
        """Cards and handoffs are about some piece of work, and stay where they were made."""
        personal = self._layers.entities[-1]
        if match.space == Space.PAYLOAD:
            register = read_register(snapshot, personal, int.from_bytes(match.key[16:]))
            return bool(
                register and layered_register(snapshot, self._layers, register.key) == register
            )
        if match.space == Space.MEMORY:
            memory = memory_at(snapshot, match.key)
            return memory is not None and shows_through(snapshot, self._layers, memory)
        if match.space == Space.CHUNK:
            return all(map(self.shows_file, files_with(snapshot, match.key)))
        if match.space == Space.FILE:
            file = read_file(snapshot, personal.id, match.key[16:])
            return file is not None and self.shows_file(file)
        return match.space == Space.WORKFLOW

    def not_overridden(self, hits: list[Recalled]) -> list[Recalled]:
        with self._store.read(self._tenant) as snapshot:
            return [
                hit
                for hit in hits
                if not isinstance(hit.found, Memory)
                or shows_through(snapshot, self._layers, hit.found)
            ]

    def _is_in_no_other_project(self, path: str) -> bool:
        folder = look_at(path or "/")
        with self._store.read(self._tenant) as snapshot:
            found = find_project(snapshot, folder)
        if found is None or found.entity.id == self._layers.own.id:
            return True
        # A folder that cannot be seen may have been a repository.
        return found.is_new and folder.in_repository is False


def shows_through(snapshot: Snapshot, layers: Layers, personal: Memory) -> bool:
    is_saved = personal.origin not in UNINTENDED_ORIGINS and personal.status != "proposed"
    return is_saved and not (personal.key and memory_with_key(snapshot, layers.own, personal.key))


def interleaved(own: list[Recalled], personal: list[Recalled]) -> Iterator[Recalled]:
    """Each list keeps its order. Scores are relative to an entity, so relevance decides."""
    said = {comparable(hit.text) for hit in own}
    news = [
        structs.replace(hit, is_personal=True)
        for hit in personal
        if comparable(hit.text) not in said
    ]
    ceiling = max((hit.score for hit in (*own, *news)), default=0)
    for hit in merge(own, news, key=lambda hit: -hit.relevance - (hit.similarity or 0)):
        if hit.score > ceiling:  # so that sorting by score keeps this order
            hit = hit.rescored(ceiling, "layers")
        ceiling = hit.score
        yield hit
