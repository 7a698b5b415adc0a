"""Opens what a process needs from its home, and closes it again."""

import shutil
import threading
from contextlib import ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING, Self

from dume.core.errors import SettingsError
from dume.settings import Settings
from dume.store.contract import Store
from dume.store.opening import open_store
from dume.store.scratch import Scratch
from dume.store.spaces import Space

if TYPE_CHECKING:
    from dume.memory.recall import Recall
    from dume.models.judge import Judge
    from dume.search.index import Index
    from dume.telemetry.recorder import Recorder

_SECONDS_A_DAY = 86_400


class Runtime:
    """One per process, made after any fork: LMDB may be opened only once in each."""

    def __init__(self, settings: Settings, *, catch_up: bool = True) -> None:
        """A server does not wait to `catch_up`: it says meanwhile that it is not ready."""
        self.settings = settings
        self._opening = threading.RLock()
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(f"Cannot use the home (DUME_HOME): {error}") from None
        if not (settings.home / "store").exists():  # an index would be of the store that was there
            shutil.rmtree(settings.home / "index", ignore_errors=True)
        with ExitStack() as opened:
            self.store: Store = opened.enter_context(closing(open_store(settings)))
            if catch_up:
                self.store.catch_up()
            self._opened = opened.pop_all()

    @property
    def scratch(self) -> Scratch:
        with self._opening:
            return self._scratch

    @cached_property
    def _scratch(self) -> Scratch:
        scratch = Scratch(
            self.settings.home / "pins",
            max_bytes=self.settings.pins_max_megabytes << 20,
            max_age=self.settings.pins_max_days * _SECONDS_A_DAY,
        )
        return self._opened.enter_context(closing(scratch))

    @property
    def index(self) -> "Index":
        with self._opening:
            return self._index

    @cached_property
    def _index(self) -> "Index":
        # Imported here, since most commands and requests never search.
        from dume.code.tables import CodeFiles
        from dume.documents.chunks import searchable_chunk
        from dume.intake.cards.store import decode_card
        from dume.memory.ranking.items import Items, searchable_memory
        from dume.registers.state import searchable_register
        from dume.search.index import Index
        from dume.search.projection import Words

        words = Words(
            {
                Space.PAYLOAD: searchable_register,
                Space.CARD: lambda raw: decode_card(raw).markdown,
                Space.CHUNK: searchable_chunk,
                Space.MEMORY: searchable_memory,
                Space.MEMORY_VERSION: searchable_memory,
            }
        )
        index = Index(self.settings.home / "index", self.store, [words, Items(), CodeFiles()])
        return self._opened.enter_context(closing(index))

    @property
    def recall(self) -> "Recall":
        with self._opening:
            return self._recall

    @cached_property
    def _recall(self) -> "Recall":
        from dume.memory.recall import Recall

        return self._opened.enter_context(closing(Recall(self.settings, self.store, self.index)))

    @property
    def judge(self) -> "Judge | None":
        with self._opening:
            return self._judge

    @cached_property
    def _judge(self) -> "Judge | None":
        from dume.models.judge import Judge

        judge = Judge.of(self.settings)
        return judge and self._opened.enter_context(closing(judge))

    @cached_property
    def telemetry(self) -> "Recorder":
        """Read without the lock once it is open: a chat must not wait for another part to open."""
        with self._opening:
            return self._telemetry

    @cached_property
    def _telemetry(self) -> "Recorder":
        from dume.telemetry.recorder import Recorder

        max_age = self.settings.telemetry_days * _SECONDS_A_DAY
        recorder = Recorder(self.settings.home / "telemetry", max_age)
        return self._opened.enter_context(closing(recorder))

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
