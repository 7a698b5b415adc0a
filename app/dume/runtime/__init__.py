"""Opens what a process needs from its home, and closes it again."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Generic, Self, TypeVar, cast

from dume.core.errors import SettingsError
from dume.core.moments import DAY
from dume.projects.checkouts import SeenFolders
from dume.runtime.usage import Usage
from dume.settings import Settings
from dume.store.contract import CellChange, Draft, Store
from dume.store.conversation_cache import ConversationCache
from dume.store.opening import open_store

if TYPE_CHECKING:
    from dume.models.judge import Judge
    from dume.recall.searching import Recall
    from dume.records.commit import Records
    from dume.records.kind import Kinds
    from dume.search.index import Index
    from dume.telemetry.recorder import Recorder

T = TypeVar("T")

log = logging.getLogger(__name__)


class _Part(Generic[T]):
    """Opened on first use, by one thread. After that it is a plain attribute, and takes no lock."""

    def __init__(self, open_part: Callable[["Runtime"], T]) -> None:
        self._open, self._name = open_part, open_part.__name__

    def __get__(self, runtime: "Runtime", _: object) -> T:
        with runtime._opening:
            if self._name not in vars(runtime):
                vars(runtime)[self._name] = self._open(runtime)
            return cast(T, vars(runtime)[self._name])


class Runtime:
    """One per process, made after any fork: LMDB may be opened only once in each."""

    def __init__(self, settings: Settings, *, catch_up: bool = True) -> None:
        """A server does not wait to `catch_up`: it says meanwhile that it is not ready."""
        self.settings = settings
        self.folders = SeenFolders()
        self.usage = Usage(settings.home / "in-use")
        self._opening = threading.RLock()
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(f"Cannot use the home (DUME_HOME): {error}") from None
        if not (settings.home / "store").exists():  # an index would be of the store that was there
            shutil.rmtree(settings.home / "index", ignore_errors=True)
        with ExitStack() as opened:
            self.store: Store = open_store(settings, self._finish_migration, self._keep_way_back)
            opened.callback(self.store.close)
            if catch_up:
                self.store.catch_up()
            self._opened = opened.pop_all()

    def _keep_way_back(self, cells: Iterable[CellChange], head: int, store_format: int) -> None:
        from dume.portable.way_back import keep_way_back

        path = keep_way_back(self.settings.home, cells, head, store_format)
        log.warning("Converting the data of an older Dume. That version can restore %s.", path)

    def _finish_migration(self, draft: Draft) -> None:
        from dume.kinds import KINDS
        from dume.portable.spellings import unite_spellings

        unite_spellings(draft, self.settings, KINDS)

    @_Part
    def kinds(self) -> "Kinds":
        from dume.kinds import KINDS

        return KINDS

    @_Part
    def records(self) -> "Records":
        from dume.records.commit import Records
        from dume.runtime.hooks import standard_hooks

        return Records(self.store, self.settings, self.kinds, standard_hooks(self))

    @_Part
    def cache(self) -> ConversationCache:
        cache = ConversationCache(
            self.settings.home / "pins",
            max_bytes=self.settings.pins_max_megabytes << 20,
            max_age=self.settings.pins_max_days * DAY,
        )
        return self._opened.enter_context(closing(cache))

    @_Part
    def index(self) -> "Index":
        # Imported here, since most commands and requests never search.
        from dume.code.tables import CodeFiles
        from dume.recall.ranking.items import FileChunks, Items
        from dume.search.index import Index
        from dume.search.projection import Words

        words = Words(
            {space: text for kind in self.kinds for space, text in kind.searchable.items()}
        )
        index = Index(
            self.settings.home / "index", self.store, [words, Items(), FileChunks(), CodeFiles()]
        )
        return self._opened.enter_context(closing(index))

    @_Part
    def recall(self) -> "Recall":
        from dume.recall.searching import Recall

        return self._opened.enter_context(closing(Recall(self.settings, self.store, self.index)))

    @_Part
    def judge(self) -> "Judge | None":
        from dume.models.judge import Judge

        judge = Judge.of(self.settings)
        return judge and self._opened.enter_context(closing(judge))

    @_Part
    def telemetry(self) -> "Recorder":
        from dume.telemetry.recorder import Recorder

        max_age = self.settings.telemetry_days * DAY
        recorder = Recorder(self.settings.home / "telemetry", max_age)
        return self._opened.enter_context(closing(recorder))

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
