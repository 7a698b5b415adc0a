"""How much a key may ask for and store."""

from typing import NamedTuple

from dume.access.keys import ApiKey
from dume.settings import Settings

MEGABYTE = 1 << 20


class Limits(NamedTuple):
    """None is no limit."""

    requests_per_minute: int | None = None
    storage_bytes: int | None = None

    @classmethod
    def by_default(cls, settings: Settings) -> "Limits":
        return cls(settings.key_requests_per_minute, as_bytes(settings.key_storage_megabytes))

    def for_key(self, key: ApiKey) -> "Limits":
        """The key's own limits, and these where it has none."""
        rate, storage = key.requests_per_minute, key.storage_bytes
        if rate is None and storage is None:
            return self
        return Limits(
            self.requests_per_minute if rate is None else rate or None,
            self.storage_bytes if storage is None else storage or None,
        )


NO_LIMITS = Limits()


def as_bytes(megabytes: float | None) -> int | None:
    return None if megabytes is None else max(round(megabytes * MEGABYTE), 1)
