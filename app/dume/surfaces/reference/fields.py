"""The pages that come from the descriptions of models' fields."""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from pydantic import AliasChoices, BaseModel
from pydantic.fields import FieldInfo

from dume.gateway.upstream.config import PRESETS
from dume.ops.code import CodeMap, Dependent, Symbol
from dume.ops.memory_views import NewMemory
from dume.ops.recall import Result, Results
from dume.ops.stats import Addition, DirectiveOutcome, Request
from dume.settings import Settings, UpstreamSettings
from dume.surfaces.parameters import Parameter
from dume.surfaces.reference.markdown import Row, as_code, page, table

_SETTINGS = """Each setting is a name in `dume.toml` and a variable in capitals, such as \
`DUME_PORT`.
[Configuration](../configuration.md) says which comes first. In a budget, a token is 4 bytes."""
_MODELS: dict[str, type[BaseModel]] = {
    "A new memory": NewMemory,
    "The reply to a search": Results,
    "A hit of a search": Result,
    "A turn in `dume requests`": Request,
    "What was added to that turn": Addition,
    "A directive of that turn": DirectiveOutcome,
    "A symbol in `dume zoom`": Symbol,
    "A dependent in `dume impact`": Dependent,
    "The code map, whose rows refer to each other by position": CodeMap,
}


def settings_page() -> str:
    columns = ("setting", "default", "meaning")
    return page(
        "Settings",
        _SETTINGS,
        table(columns, _settings(Settings)),
        f"These variables also work without `DUME_`: {as_code(_bare_variables())}.",
        "## An upstream's table",
        table(columns, _settings(UpstreamSettings)),
        "## Presets",
        table(("preset", "URL", "key"), _presets()),
    )


def fields_page() -> str:
    parts = ["Times in replies are Unix seconds. A running server has every schema at `/docs`."]
    for title, model in _MODELS.items():
        meanings = _meanings(model)
        rows = [(f"`{name}`", meaning) for name, meaning in meanings.items() if meaning]
        parts.append(f"## {title}")
        if rows:
            parts.append(table(("field", "meaning"), rows))
        others = [name for name, meaning in meanings.items() if not meaning]
        if others:
            parts.append(f"Plain fields: {as_code(others)}.")
    return page("Fields", *parts)


def _settings(model: type[BaseModel]) -> Iterator[Row]:
    docstrings = _field_docstrings(model)
    for name, choices in _meanings(model).items():
        meaning = f"{docstrings[name]} {choices}".strip()
        yield f"`{name}`", _default(model.model_fields[name]), meaning


def _field_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """pydantic can read these too, but would do so at the start of every command."""
    definition = ast.parse(inspect.getsource(model)).body[0]
    docstrings = {}
    for field, following in pairwise(ast.iter_child_nodes(definition)):
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
            docstrings[ast.unparse(field.target)] = " ".join(
                ast.literal_eval(following.value).split()
            )
    return docstrings


def _meanings(model: type[BaseModel]) -> dict[str, str]:
    schema = model.model_json_schema(by_alias=False)
    meanings = {}
    for name, own in schema["properties"].items():
        field = Parameter(name, False, own, schema.get("$defs", {}))
        meanings[name] = field.description
        if field.choices:
            meanings[name] = f"{field.description} One of {as_code(field.choices)}.".strip()
    return meanings


def _default(field: FieldInfo) -> str:
    if field.default in (None, [], {}):
        return ""
    if isinstance(field.default, Path):
        return f"`{field.default.as_posix()}`"
    if isinstance(field.default, str):
        return f"`{field.default}`"
    return f"`{json.dumps(field.default)}`"


def _bare_variables() -> Iterator[str]:
    for name, field in Settings.model_fields.items():
        if isinstance(field.validation_alias, AliasChoices):
            yield name.upper()


def _presets() -> Iterator[Row]:
    for name, preset in PRESETS.items():
        key = f"`{preset.api_key_env}`" if preset.api_key_env else ""
        if key and not preset.needs_key:
            key += ", if it is set"
        yield f"`{name}`", f"`{preset.base_url}`", key
