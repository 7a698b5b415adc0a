"""What every request reads of its entity, kept until the entity next changes."""

from msgspec import Struct

from dume.gateway.prompt.state import Layout, Quoted
from dume.gateway.recalling import has_texts
from dume.kinds.cabinet.briefing import Briefing, layered_briefing
from dume.kinds.conversations.switch import captures
from dume.kinds.memories.ids import PREFIX
from dume.kinds.redacted import RedactedSnapshot
from dume.kinds.registers.block import Block
from dume.kinds.registers.layered import layered_block
from dume.projects.layers import Layers
from dume.recall.opening import PERSONAL
from dume.settings import Settings
from dume.store.contract import Snapshot, Store, Tenant
from dume.store.spaces import Space
from dume.store.watch import Watch

_MOST_ENTITIES = 1024
_MOST_VERSIONS = 100
_OF_A_MEMORY = (PREFIX, PERSONAL + PREFIX)
# Each turn changes these, so nothing that is kept may depend on them.
_OF_EACH_TURN = (
    Space.CONVERSATION,
    Space.CONVERSATION_RECENT,
    Space.TURN,
    Space.TURN_TEXT,
    Space.TURN_MARK,
    Space.MEMORY_USED,
)


class Saved(Struct):
    """Without secrets."""

    read_at: int  # a revision
    budget: int  # of the block
    block: Block
    briefing: Briefing
    forgot_at: int  # the revision at which the entity had last forgotten anything
    captures: bool  # the entity's conversations are stored
    has_texts: bool
    has_folders: bool
    # These fill as they are asked for.
    openings: dict[bool, tuple[Block, str]] = {}
    # The last, if it had room for every statement. The layout's audience says whose it is.
    profile: tuple[Layout, Quoted] | None = None
    former: list[tuple[str, str]] | None = None
    versions: dict[str, int] = {}  # of memories, by an excerpt's id

    def note_version(self, excerpt_id: str, version: int | None) -> None:
        """Not a passage's, which ends when its file changes on the disk."""
        if len(self.versions) >= _MOST_VERSIONS:
            self.versions.clear()
        if version and excerpt_id.startswith(_OF_A_MEMORY):
            self.versions[excerpt_id] = version


class SavedCache:
    """Threads may share it."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._watch = Watch(store, _OF_EACH_TURN)
        self._settings = settings
        self._kept: dict[tuple[Tenant, Layers], Saved] = {}

    def __len__(self) -> int:
        return len(self._kept)

    def read(self, snapshot: Snapshot, tenant: Tenant, layers: Layers) -> Saved:
        """The same as reading it from the snapshot."""
        revision = snapshot.revision
        saved = self._kept.get((tenant, layers))
        if saved is None or not self._holds(saved, tenant, layers, revision):
            saved = _read(RedactedSnapshot(snapshot), layers, self._settings)
            if len(self._kept) >= _MOST_ENTITIES:
                self._kept.clear()
            self._kept[tenant, layers] = saved
        return saved

    def sweep(self) -> None:
        """Drops what has changed, since it may have been forgotten."""
        head = self._store.head()
        for key, saved in list(self._kept.items()):
            if not self._holds(saved, *key, head):
                self._kept.pop(key, None)

    def _holds(self, saved: Saved, tenant: Tenant, layers: Layers, revision: int) -> bool:
        if saved.read_at >= revision:
            return saved.read_at == revision
        for entity in layers.entities:
            if self._watch.changed_at(tenant, entity.id, revision) > saved.read_at:
                return False
        return True


def _read(snapshot: Snapshot, layers: Layers, settings: Settings) -> Saved:
    entities = layers.entities
    return Saved(
        snapshot.revision,
        settings.state_budget,
        layered_block(snapshot, layers, settings.state_budget),
        layered_briefing(snapshot, layers),
        layers.forgot_at(snapshot),
        captures(snapshot, layers.own, settings),
        has_texts=any(has_texts(snapshot, each) for each in entities),
        has_folders=any(any(snapshot.scan(Space.FOLDER, each.id)) for each in entities),
    )
