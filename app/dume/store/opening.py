"""Chooses the authority. psycopg is imported only where there is a database."""

from importlib.util import find_spec

from dume.core.errors import SettingsError
from dume.core.extras import how_to_add
from dume.settings import Settings
from dume.store.contract import Store
from dume.store.local import LocalStore
from dume.store.migrations import Keeping, Migration


def open_store(settings: Settings, finish: Migration, keep: Keeping) -> Store:
    folder = settings.home / "store"
    if settings.database_url is None:
        return LocalStore(folder, finish=finish, keep=keep)
    url = database_url(settings)
    from dume.store.postgres.store import PostgresStore

    return PostgresStore(folder, url, settings.database_timeout, finish=finish, keep=keep)


def database_url(settings: Settings) -> str:
    if settings.database_url is None:
        raise SettingsError("Set DUME_DATABASE_URL, as in postgresql://user:password@host/dume.")
    if find_spec("psycopg") is None:
        raise SettingsError(
            f"DUME_DATABASE_URL needs {how_to_add('postgres')}", code="missing_extra"
        )
    return settings.database_url.get_secret_value().strip()
