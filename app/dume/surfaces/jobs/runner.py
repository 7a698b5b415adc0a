"""A thread that works for the length of a `with` block."""

import threading
from abc import ABC, abstractmethod
from typing import Self

_LONGEST_GOODBYE = 0.5


class Runner(ABC):
    def __init__(self, name: str) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(_LONGEST_GOODBYE)

    @abstractmethod
    def _work(self) -> None:
        """Returns soon after `_stopping` is set."""
