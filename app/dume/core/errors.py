"""Errors written for users. The class says whose fault it is; `code` is stable at every door."""

from collections.abc import Sequence
from functools import partial


class DumeError(Exception):
    status = 500
    code = "internal_error"
    retry_after: int | None = None  # seconds, for the header of that name

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        if code is not None:
            self.code = code


class InvalidError(DumeError):
    status, code = 400, "invalid_request"


class UnauthorizedError(DumeError):
    status, code = 401, "invalid_api_key"


class ForbiddenError(DumeError):
    status, code = 403, "forbidden"


class NotFoundError(DumeError):
    status, code = 404, "not_found"


class RequestTimeoutError(DumeError):
    status, code = 408, "request_timeout"


class ConflictError(DumeError):
    status, code = 409, "conflict"


class RevisionMismatchError(DumeError):
    status, code = 412, "revision_mismatch"


class TooLargeError(DumeError):
    status, code = 413, "too_large"


class KeyReusedError(DumeError):
    status, code = 422, "idempotency_key_reused"


class HttpOnlyError(DumeError):
    status, code = 426, "http_only"


class LimitError(DumeError):
    status, code = 429, "rate_limit_exceeded"

    def __init__(self, message: str, *, retry_after: int, code: str | None = None) -> None:
        super().__init__(message, code=code)
        self.retry_after = retry_after

    def __reduce__(self) -> tuple[object, ...]:
        """An ingest's child process sends its error back pickled."""
        return partial(type(self), retry_after=0), (self.message,), self.__dict__


class HeadersTooLargeError(DumeError):
    status, code = 431, "headers_too_large"


class UpstreamError(DumeError):
    status, code = 502, "upstream_error"


class RefusedError(UpstreamError):
    """The embedder or the judge answered with an error."""

    reply = b""  # it may quote what was sent, so it is never shown


class StoreError(DumeError):
    status, code = 503, "store_unavailable"


class BusyError(DumeError):
    status, code = 503, "server_busy"
    retry_after = 2


class UpstreamTimeoutError(DumeError):
    status, code = 504, "upstream_timeout"


class StoreFullError(StoreError):
    status, code = 507, "store_full"


class StoreLockedError(StoreError):
    code, retry_after = "store_locked", 5


class DatabaseError(StoreError):
    code, retry_after = "database_unavailable", 1


class SettingsError(DumeError):
    code = "invalid_settings"


def excerpt(text: str, limit: int = 40) -> str:
    """Users' text as it appears in a message: short, quoted and on one line."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


def first_few(names: Sequence[str], most: int) -> list[str]:
    """A list as it appears in a message."""
    if len(names) <= most:
        return list(names)
    return [*names[:most], f"and {len(names) - most:,} more"]
