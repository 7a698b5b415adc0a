"""`dume keys`. Keys are managed only here, by whoever can open the home."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import msgspec
import typer

from dume.access import keys
from dume.access.grant import Grant
from dume.access.limits import MEGABYTE, Limits, as_bytes
from dume.access.rates import Rates
from dume.core.errors import InvalidError, excerpt
from dume.core.names import EVERY_ENTITY, Entity
from dume.projects.bindings import is_project
from dume.projects.layers import common_personal
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.store.contract import DEFAULT_TENANT_NAME, SYSTEM_TENANT, Draft, Store, tenant_named
from dume.store.system import write_system
from dume.surfaces.cli.opening import given_tenant
from dume.surfaces.cli.options import AsJson, Config
from dume.surfaces.cli.output import say, say_json

T = TypeVar("T")
Rate = Annotated[
    str | None, typer.Option(metavar="N", help="On each node: a number, `none` or `default`.")
]
Storage = Annotated[
    str | None, typer.Option(metavar="MB", help="Of all it reaches: a number, `none` or `default`.")
]

_LARGEST = 10**12

app = typer.Typer(help="Manage API keys. Once there is one, every request needs a key.")


@app.command()
def create(
    name: Annotated[str, typer.Option(help="A label for the list.")] = "",
    tenant: Annotated[str, typer.Option(help="Whose data it reaches.")] = DEFAULT_TENANT_NAME,
    entity: Annotated[str | None, typer.Option(help="Bind it to this one entity.")] = None,
    personal: Annotated[
        str | None, typer.Option(help="Its holder's own entity, which no other key reaches.")
    ] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="It may not write.")] = False,
    requests_per_minute: Rate = None,
    storage_megabytes: Storage = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Make a key and print it, this one time."""
    tenant = given_tenant(tenant)
    if not name.isprintable():
        raise InvalidError("A key's name must be printable, on one line.")
    secret = keys.new_secret()
    bound = None if entity is None else Entity.named(entity).name
    key = keys.ApiKey(keys.key_id(secret), tenant, name, bound, read_only, int(time.time()))
    key = msgspec.structs.replace(key, **_limits(requests_per_minute, storage_megabytes))
    with Runtime(load_settings(config)) as runtime:
        if personal is not None:
            key = msgspec.structs.replace(key, personal=_personal_name(runtime, key, personal))
        _check_no_other_reaches(runtime.store, key)
        write_system(runtime.store, lambda draft: keys.save_key(draft, secret, key))
    if as_json:
        say_json({"key": secret, **msgspec.structs.asdict(key)})
    else:
        say(secret)
        say(f"Keep it now: only its hash is stored. Its id is {key.id}.", err=True)


@app.command("list")
def list_keys(as_json: AsJson = False, config: Config = None) -> None:
    """List the keys, with their limits and usage, and without their secrets."""
    settings = load_settings(config)
    defaults = Limits.by_default(settings)
    with Runtime(settings) as runtime, closing(Rates(settings.home)) as rates:
        with runtime.store.read(SYSTEM_TENANT) as snapshot:
            found = sorted(keys.list_keys(snapshot), key=lambda key: key.created)
        listed = [_Listed.of(key, defaults, runtime.store, rates) for key in found]
    if as_json:
        say_json({"count": len(listed), "keys": [each.fields for each in listed]})
        return
    for each in listed:
        say(each.line)


@app.command()
def limit(
    key: Annotated[str, typer.Argument(help="The key's id, or the key.")],
    requests_per_minute: Rate = None,
    storage_megabytes: Storage = None,
    config: Config = None,
) -> None:
    """Change a key's limits, at once and on every worker. One that is not named stays."""
    if not (changes := _limits(requests_per_minute, storage_megabytes)):
        raise InvalidError("Give --requests-per-minute, --storage-megabytes or both.")
    changed = _write(config, lambda draft: keys.change_key(draft, key, **changes))
    say(f"Changed the limits of {changed.id}.")


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(help="The key's id, or the key.")], config: Config = None
) -> None:
    """Stop a key from working, at once and on every worker."""
    revoked = _write(config, lambda draft: keys.change_key(draft, key, revoked=True))
    say(f"Revoked {revoked.id}.")


@app.command()
def clear(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False, config: Config = None
) -> None:
    """Delete all keys, so that a server on loopback is open again. No memory is deleted."""
    if not yes:
        typer.confirm("Delete all keys?", abort=True)
    say(f"Deleted {_write(config, keys.delete_keys)} keys.")


class _Listed(NamedTuple):
    key: keys.ApiKey
    limits: Limits  # those in force
    requests: int | None  # not counted without a limit
    stored_bytes: int

    @classmethod
    def of(cls, key: keys.ApiKey, defaults: Limits, store: Store, rates: Rates) -> "_Listed":
        grant = Grant.of_key(key, defaults)
        per_minute = grant.limits.requests_per_minute
        stored = store.stored_bytes(grant.tenant, grant.bound_to.id if grant.bound_to else b"")
        return cls(key, grant.limits, per_minute and rates.used(key.id, per_minute), stored)

    @property
    def fields(self) -> dict[str, object]:
        usage = {"requests": self.requests, "storage_bytes": self.stored_bytes}
        return msgspec.structs.asdict(self.key) | {"limits": self.limits._asdict(), "usage": usage}

    @property
    def line(self) -> str:
        key, (per_minute, max_bytes) = self.key, self.limits
        access = "revoked" if key.revoked else "read-only" if key.read_only else "read-write"
        requests = f"{self.requests}/{per_minute}" if per_minute else "unlimited"
        most = f"{max_bytes / MEGABYTE:.2f}" if max_bytes else "unlimited"
        personal = f"personal={key.personal}  " if key.personal else ""
        return (
            f"{key.id}  {access:10}  tenant={key.tenant}  entity={key.entity or '*'}  {personal}"
            f"requests={requests}  megabytes={self.stored_bytes / MEGABYTE:.2f}/{most}  {key.name}"
        )


def _personal_name(runtime: Runtime, key: keys.ApiKey, typed: str) -> str:
    entity = Entity.named(typed)
    if key.entity:
        raise InvalidError("A key that is bound to one entity has no other. Leave out --entity.")
    with runtime.store.read(tenant_named(key.tenant)) as snapshot:
        common = common_personal(snapshot, runtime.settings)
        if entity.name in (runtime.settings.default_entity_id, common.name, EVERY_ENTITY):
            raise InvalidError(f"{entity.name} is every key's. Choose another name for --personal.")
        if is_project(snapshot, entity):
            raise InvalidError(f"{entity.name} is a project. Choose another name for --personal.")
    return entity.name


def _check_no_other_reaches(store: Store, new: keys.ApiKey) -> None:
    """A key that is bound to somebody's personal entity would read it."""
    with store.read(SYSTEM_TENANT) as snapshot:
        others = [key for key in keys.list_keys(snapshot) if key.tenant == new.tenant]
    for key in others:
        if new.entity and new.entity == key.personal:
            raise InvalidError(
                f"{new.entity} is the personal entity of the key {key.id}. "
                "For another key of the same person, use --personal."
            )
        if new.personal and new.personal == key.entity and not key.revoked:
            raise InvalidError(
                f"The key {key.id} is bound to {key.entity}, and would read it. "
                "Revoke that key first, or choose another name for --personal."
            )


def _limits(rate: str | None, storage: str | None) -> dict[str, int | None]:
    """The fields of a key that the flags change."""
    changes: dict[str, int | None] = {}
    if rate is not None:
        per_minute = _limit("--requests-per-minute", rate, int)
        changes["requests_per_minute"] = None if per_minute is None else int(per_minute)
    if storage is not None:
        megabytes = _limit("--storage-megabytes", storage, float)
        changes["storage_bytes"] = 0 if megabytes == 0 else as_bytes(megabytes)
    return changes


def _limit(flag: str, typed: str, number: Callable[[str], float]) -> float | None:
    """A typed 0 is refused: it could mean nothing at all as well as no limit."""
    if (word := typed.strip().lower()) in ("none", "default"):
        return 0 if word == "none" else None
    with suppress(ValueError):
        if 0 < (value := number(word)) <= _LARGEST:
            return value
    kind = "a whole number" if number is int else "a number"
    raise InvalidError(f"{flag} takes {kind} above 0, `none` or `default`, not {excerpt(typed)}.")


def _write(config: Path | None, decide: Callable[[Draft], T]) -> T:
    with Runtime(load_settings(config)) as runtime:
        return write_system(runtime.store, decide)
