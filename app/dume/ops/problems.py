"""Pydantic's findings as one message that names each argument and repeats no value."""

from collections.abc import Iterable, Mapping
from typing import Any

from dume.core.decoding import whole_characters

_SHOWN = 5
_UNION_ARMS = {"str": "text", "int": "a number", "float": "a number", "bool": "true or false"}


def describe_problems(
    problems: Iterable[Mapping[str, Any]], renamed: Mapping[str, str] | None = None
) -> str:
    """`renamed` has a door's own names for parameters."""
    causes: dict[str, dict[str, None]] = {}
    for problem in problems:
        place, cause = list(problem["loc"]), str(problem["msg"]).removeprefix("Value error, ")
        if problem["type"] == "json_invalid":
            return f"The body is not valid JSON: {problem['ctx']['error']}."
        if problem["type"] == "value_error" and not place:
            return f"{cause}."
        if renamed and place:
            place[0] = renamed.get(place[0], place[0])
        if len(place) > 1 and place[-1] in _UNION_ARMS:
            cause = f"should be {_UNION_ARMS[place.pop()]}"
        causes.setdefault(".".join(map(str, place))[:100] or "body", {})[cause] = None
    named = (f"`{place}`: {' or '.join(each)}" for place, each in list(causes.items())[:_SHOWN])
    message = "; ".join(named).replace(" or should be ", " or ") + "."
    return whole_characters(message)
