"""A server's log, on standard error, and the id that ties a record to its request."""

import json
import logging
import re
import sys
import threading
from contextvars import ContextVar
from datetime import UTC, datetime
from random import getrandbits
from typing import Any

from uvicorn.logging import DefaultFormatter

from dume.settings import Settings

log = logging.getLogger(__name__)

# Tasks and `to_thread` inherit it. It is never reset, so uvicorn's own last word has it too.
_REQUEST_ID = ContextVar("request_id", default=b"")
_is_sane = re.compile(r"[\w.:=+/@-]{1,128}", re.ASCII).fullmatch


def identify_request(offered: str | None) -> bytes:
    """Take the caller's id, or mint one, for the records of this task from now on."""
    request_id = offered.encode() if offered and _is_sane(offered) else b"%016x" % getrandbits(64)
    _REQUEST_ID.set(request_id)
    return request_id


def configure_logs(settings: Settings) -> None:
    """For each process of a server. Other packages log only their warnings and errors."""
    handler, as_json = logging.StreamHandler(), settings.log_format == "json"
    handler.setFormatter(_JsonLine() if as_json else _Text("%(levelprefix)s %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("dume").setLevel(settings.log_level.upper())
    if as_json:
        _capture_what_python_prints()


class _Text(DefaultFormatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        line, request_id = super().formatMessage(record), _REQUEST_ID.get().decode()
        return f"{line.rstrip()} (request {request_id})" if request_id else line


class _JsonLine(logging.Formatter):
    """A record's `extra={"fields": ...}` join the line. It is ASCII, so nothing can break it."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage().rstrip(),
            **getattr(record, "fields", {}),
        }
        if request_id := _REQUEST_ID.get():
            line["request_id"] = request_id.decode()
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def _capture_what_python_prints() -> None:
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: log.critical("Dume failed.", exc_info=error)
    threading.excepthook = sys.unraisablehook = _log_uncaught


def _log_uncaught(failure: Any) -> None:
    if failure.exc_type is not SystemExit:
        log.error("Nothing caught an exception.", exc_info=failure.exc_value)
