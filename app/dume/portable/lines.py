"""What every reader of JSON lines here shares."""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from dume.core.errors import InvalidError, NotFoundError
from dume.core.names import name_hash
from dume.core.redaction import redact
from dume.kinds.memories.ids import key_of

T = TypeVar("T")

Json = dict[str, Any]
Score = Annotated[float, Meta(ge=0, le=10)]


def json_object(line: str | bytes) -> Json:
    try:
        found = msgspec.json.decode(line)
    except UnicodeError:
        raise InvalidError("It is not UTF-8.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidError(f"It is not valid JSON: {error}.") from None
    if not isinstance(found, dict):
        raise InvalidError("It is not a JSON object.")
    return found


def shaped(fields: Json, shape: type[T]) -> T:
    try:
        return msgspec.convert(fields, shape, strict=False, str_keys=True)
    except msgspec.ValidationError as error:
        raise InvalidError(redact(str(error)[:300]).text.replace("`$.", "`") + ".") from None


def event_key(event_id: str) -> bytes:
    """Other writers may use ids that are no ULID, such as UUIDs."""
    try:
        return key_of(event_id)
    except NotFoundError:
        return name_hash(event_id.strip())
