"""Writing what belongs to the installation and to no user: API keys, leases and jobs' progress."""

from collections.abc import Callable
from typing import TypeVar, cast

from dume.store.contract import SYSTEM_TENANT, Actor, Draft, Store

T = TypeVar("T")


def write_system(store: Store, decide: Callable[[Draft], T]) -> T:
    receipt = store.write(decide, by=Actor(SYSTEM_TENANT, "system")).result()
    return cast(T, receipt.result)
