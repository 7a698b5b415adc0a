"""Which person a request names. Their stored turns come back for them alone."""

import re
from contextlib import suppress
from functools import lru_cache

import msgspec

from dume.access.incoming import Incoming
from dume.kinds.conversations.model import Person
from dume.wire.body import Body

_HEADER = "x-openwebui-user-id"
_FIELDS = frozenset({"safety_identifier", "user", "metadata"})
# Claude Code's older form names its installation, its login and its conversation.
_INSTALLATION = re.compile(r"user_\w*?_account_[\w-]*?_session_[\w-]*")
_SESSION = re.compile(r"[_:/|-]session[_:=-][\w-]*\Z")


def person_of(request: Incoming, body: Body) -> Person:
    """Behind one key, an app names its users. No name there reaches another key's."""
    if _HEADER not in request.headers and _FIELDS.isdisjoint(body.fields):
        return _only_holder(request.grant.holder)
    names = (
        request.headers.get(_HEADER),
        body.get("safety_identifier"),
        body.get("user"),
        _anthropic_user(body),
    )
    user = next((str(name).strip() for name in names if name not in (None, "")), "")
    return Person(request.grant.holder, user.encode(errors="replace").decode())


@lru_cache(maxsize=1024)
def _only_holder(key_name: str) -> Person:
    return Person(key_name)


def _anthropic_user(body: Body) -> object:
    metadata = body.get("metadata")
    name = metadata.get("user_id") if isinstance(metadata, dict) else None
    if not isinstance(name, str):
        return name
    if _INSTALLATION.fullmatch(name[:500]):
        return None
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return _named_by(msgspec.json.decode(name, type=dict[str, object]))
    return _SESSION.sub("", name) if len(name) <= 500 else name


def _named_by(fields: dict[str, object]) -> str | None:
    """Claude Code describes its device, login and session, none of which another client has."""
    lasting = {name: each for name, each in fields.items() if name != "session_id"}
    if lasting.keys() <= {"device_id"} or {"device_id", "account_uuid"} <= fields.keys():
        return None
    return msgspec.json.encode(lasting, order="sorted").decode()
