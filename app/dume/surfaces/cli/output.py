"""How any operation's result is printed. The result's shape decides; `--json` prints all of it.

- A register alone is its bare value, for scripts. Inside another result it is `KEY=value`.
- A result with a `text` field prints that field alone.
- A list of models is a table: drawn on a terminal, tab-separated in a pipe. Its columns are the
  model's `columns: ClassVar[tuple[str, ...]]` if it has that, else the fields that some row fills.
- Any other field is a `name: value` line, if it is filled. `notes` and the next
  page's cursor go to stderr.
- A number named `timestamp`, `created`, `updated` or `*_at` is Unix seconds, shown as local time.

Stored text is never read as markup, and its control characters are printed as escapes.
"""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import typer
from pydantic import BaseModel

from dume.core.values import spell

_FOR_PROGRAMS = {"success", "count", "raw_hex", "canonical_uuid"}
_LABELS = {"opcode_name": "key", "human_value": "value", "entity_id": "entity"}
_MOMENT = re.compile(r"timestamp|created|updated|.*_at")
# With the characters that reorder a line, and lone surrogates, which cannot be encoded.
_CONTROL = re.compile(
    r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_ON_ONE_LINE = str.maketrans({"\r": "\\r", "\n": "\\n", "\t": "\\t"})
_LONGEST_DRAWN_CELL = 200


def say(text: str, *, err: bool = False) -> None:
    typer.echo(_inert(text), err=err)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, err=True)


def say_json(content: object, *, err: bool = False) -> None:
    typer.echo(json.dumps(content), err=err)


def counted(counts: Mapping[str, int], otherwise: str) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or otherwise


def show(result: BaseModel, *, as_json: bool = False) -> None:
    if as_json:
        return say_json(result.model_dump(mode="json"))
    fields = dict(result)
    notes = fields.pop("notes") if isinstance(fields.get("notes"), list) else []
    if cursor := fields.pop("next_cursor", None):
        notes = [*notes, f"There are more. For the next page, add --cursor {cursor}"]
    if "human_value" in fields:
        say(_spelled("human_value", fields["human_value"]))
    elif text := fields.get("text"):
        say(text.removesuffix("\n"))
    elif not _show_fields(fields):
        say("Done.")
    return say_notes(notes)


def _show_fields(fields: dict[str, object]) -> bool:
    """Says whether there was anything to print."""
    shown = {name: value for name, value in fields.items() if _is_news(name, fields)}
    for name, value in shown.items():
        if isinstance(value, list) and value and isinstance(value[0], BaseModel):
            if name == "personal":
                say("personal:")
            _show_table(value)
        elif isinstance(value, BaseModel) and hasattr(value, "human_value"):
            say(_spelled(name, value) if name == "event" else f"{name}: {_spelled(name, value)}")
        elif isinstance(value, BaseModel):
            show(value)
        else:
            say(f"{_label(name)}: {'none' if value == [] else _spelled(name, value)}")
    return bool(shown)


def _is_news(name: str, fields: dict[str, object]) -> bool:
    match name, fields[name]:
        case "changed", True:
            return False
        case "total", total:
            return total != fields.get("count")
        case _, []:
            return "count" in fields or name == "results"  # a listing says that it is empty
    return name not in _FOR_PROGRAMS and fields[name] not in (None, "", {})


def _show_table(rows: Sequence[BaseModel]) -> None:
    columns = getattr(rows[0], "columns", None) or [
        name
        for name in type(rows[0]).model_fields
        if name not in _FOR_PROGRAMS and any(_filled(row, name) for row in rows)
    ]
    labels = [_label(name) for name in columns]
    cells = [[_cell(row, name) for name in columns] for row in rows]
    if sys.stdout.isatty():
        _draw(labels, cells)
    else:
        say("\n".join("\t".join(line) for line in (labels, *cells)))


def _draw(labels: list[str], cells: list[list[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(label, overflow="fold", no_wrap=label == "id") for label in labels)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for row in cells:
        table.add_row(*(Text(_clipped(cell)) for cell in row))
    Console().print(table)


def _filled(row: BaseModel, name: str) -> bool:
    value = getattr(row, name, None)
    is_lowered_flag = value is False and type(row).model_fields[name].annotation is bool
    return not is_lowered_flag and value not in (None, "", [], {})


def _cell(row: BaseModel, name: str) -> str:
    return _inert(_spelled(name, getattr(row, name, None)).translate(_ON_ONE_LINE))


def _spelled(name: str, value: object) -> str:
    match value:
        case None:
            return ""
        case int() | float() if _MOMENT.fullmatch(name) and not isinstance(value, bool):
            return f"{datetime.fromtimestamp(value):%Y-%m-%d %H:%M}"
        case float() if name == "score":
            return f"{value:.3g}"
        case str() | int() | float():
            return spell(value)
        case BaseModel() if "human_value" in (fields := dict(value)):
            return f"{fields['opcode_name']}={_spelled('', fields['human_value'])}"
        case BaseModel() if "__str__" in vars(type(value)):
            return str(value)
        case BaseModel() | dict():
            return ", ".join(f"{key}={_spelled('', each)}" for key, each in dict(value).items())
        case list() | tuple():
            return ", ".join(_spelled("", each) for each in value)
    return str(value)


def _label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ")


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_DRAWN_CELL else text[:_LONGEST_DRAWN_CELL] + "..."


def _inert(text: str) -> str:
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
