"""All the pages, and those that list the doors' routes, tools and commands."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from typer.main import get_command

from dume.ops.ingest import Ingested
from dume.ops.operation import Operation
from dume.ops.table import OPERATIONS
from dume.surfaces.cli.main import create_app
from dume.surfaces.http.probes import PROBES
from dume.surfaces.http.upload import UPLOAD_PATH, UPLOAD_SUMMARY
from dume.surfaces.parameters import Parameter, parameters_of
from dume.surfaces.reference.chat import directives_page, keys_page
from dume.surfaces.reference.errors import ERRORS, ON_THE_COMMAND_LINE
from dume.surfaces.reference.fields import fields_page, settings_page
from dume.surfaces.reference.formats import cards_page, formats_page
from dume.surfaces.reference.headers import HEADERS
from dume.surfaces.reference.limits import limits_page
from dume.surfaces.reference.markdown import page, table
from dume.surfaces.reference.monitoring import monitoring_page

_NOTATION = "`x=1` is a default and `x?` is optional."
_REST = f"""Each route also takes `entity_id`, and one that writes takes `global`. \
A GET takes its parameters in the query, the others \
in a JSON body.
{_NOTATION} A running server has the full schemas at `/docs`.

- A list that takes `cursor` comes in pages. Send a reply's `next_cursor` back, unchanged, for the
  next page; it is null on the last.
- An unknown field is ignored, unless it is a near miss of a known one, or a safeguard that the
  route lacks (`dry_run`, `if_revision`, `if_version`). Then the request is refused. A near
  miss that is null, or repeats the right field's value, is ignored too.
- A register's `key` is its name or its opcode. Two routes call it `opcode`, and replies
  `opcode_name`.
- See also the [error codes](errors.md) and the [headers](headers.md).

Under `/v1`, Dume adds memory to `chat/completions`, `responses` and `messages`, and to their counts
of tokens. It passes on the other routes for inference, such as `models`, `embeddings` and
`conversations`, but none for files, fine-tuning or administration."""
_ERRORS = """Every door reports a failure as `error`, with a `message` for people and a `code` for \
programs.
The status is the usual one over HTTP. An upstream's own errors pass through unchanged."""
_HEADERS = """Letter case makes no difference. Dume keeps `X-Dume-*` from the upstream."""
_MCP = f"""Each tool also takes `entity_id`, and one that writes takes `global`.
{_NOTATION} The lists are `minimal`, `default` and
`full`, each holding the one before; the setting `mcp_tools` chooses among them.

- Arguments may come as text, such as `"5"` or a JSON object in a string. An optional one that is
  null or empty counts as left out, and an unknown one is refused.
- A result is JSON, as text and as structured content; `cabinet_wake` gives text alone. A held write
  answers with `held` and its proposal's `id`.
- A failure sets `isError`, changes nothing, and has a [code](errors.md)."""
_CLI = """Commands on memory work on the home directly, with no server. Each also takes `--json`, \
`--entity`,
`--global`, `--tenant` and `--config`. `dume COMMAND --help` explains the options, and
`dume --install-completion` sets up the shell.

- `dume set KEY=VALUE` is the same as `dume set KEY VALUE`. `dume get` prints the bare value.
- Text and JSON may be `@FILE`, or `-` for standard input; `@@` starts text that begins with `@`.
  A register's value may be `-`, and is otherwise taken as typed.
- Tables are tab-separated in a pipe. Control characters are shown as escapes; `--json` is exact.
- An error goes to stderr with its [code](errors.md).
  The exit status is 1, or 2 for a misspelt command line."""
_SHARED_OPTIONS = {"--json", "--entity", "--global", "--tenant", "--config"}


def pages() -> dict[str, str]:
    commands = _commands("dume", get_command(create_app()))
    headers = ((f"`{name}`", way, meaning) for name, way, meaning in HEADERS)
    tool_columns = ("tool", "arguments", "list", "effect", "what it does")
    return {
        "rest.md": _page(
            "REST routes", _REST, ("route", "takes", "reply", "what it does"), _rest()
        ),
        "mcp.md": _page("MCP tools", _MCP, tool_columns, _tools()),
        "cli.md": _page("Commands", _CLI, ("command", "options", "what it does"), commands),
        "errors.md": _page("Error codes", _ERRORS, ("code", "status", "meaning"), _errors()),
        "headers.md": _page("Headers", _HEADERS, ("header", "in", "meaning"), headers),
        "settings.md": settings_page(),
        "directives.md": directives_page(),
        "names.md": keys_page(),
        "fields.md": fields_page(),
        "limits.md": limits_page(),
        "formats.md": formats_page(),
        "cards.md": cards_page(),
        "monitoring.md": monitoring_page(),
    }


def _rest() -> Iterator[tuple[str, ...]]:
    for each in OPERATIONS:
        if each.route:
            reply = _listed(
                name for name, field in each.output.model_fields.items() if not field.exclude
            )
            yield f"`{each.route}`", _signature(each, {}), reply, each.description
    form = "`files`, as multipart/form-data"
    yield f"`POST {UPLOAD_PATH}`", form, _listed(Ingested.model_fields), UPLOAD_SUMMARY
    yield "`GET /api/events`", "`after?`", "server-sent events", "Follow changes past a revision."
    yield "`GET /api/ws/inspector`", "`after?`", "a WebSocket", "The same events."
    for path, probe in PROBES.items():
        yield (
            f"`GET {path}`",
            "",
            "text" if path == "/metrics" else "`status`",
            probe["description"],
        )


def _errors() -> Iterator[tuple[str, ...]]:
    for status, codes in (*ERRORS.items(), ("", ON_THE_COMMAND_LINE)):
        yield from ((f"`{code}`", str(status), meaning) for code, meaning in codes.items())


def _tools() -> Iterator[tuple[str, ...]]:
    for each in OPERATIONS:
        if tool := each.tool:
            arguments = _signature(each, tool.renamed)
            yield f"`{tool.name}`", arguments, tool.tier, each.effect, each.description


def _commands(path: str, command: Any) -> Iterator[tuple[str, ...]]:
    if members := getattr(command, "commands", None):
        for name, member in sorted(members.items()):
            yield from _commands(f"{path} {name}", member)
        return
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    usage = " ".join([path, *((each.metavar or each.name).upper() for each in arguments)])
    options = [each for each in command.params if each not in arguments]
    flags = ["/".join(filter(None, [*each.opts, *each.secondary_opts])) for each in options]
    on_memory = any(path == f"dume {each.command}" for each in OPERATIONS)
    own = [flag for flag in flags if not (on_memory and flag in _SHARED_OPTIONS)]
    yield f"`{usage}`", _listed(own), " ".join(command.help.split())


def _signature(operation: Operation, renamed: Mapping[str, str]) -> str:
    parameters = parameters_of(operation)
    return _listed(renamed.get(each.name, each.name) + _suffix(each) for each in parameters)


def _suffix(parameter: Parameter) -> str:
    if parameter.required:
        return ""
    return "?" if parameter.default is None else f"={json.dumps(parameter.default)}"


def _listed(names: Iterable[str]) -> str:
    return f"`{joined}`" if (joined := ", ".join(names)) else ""


def _page(title: str, lead: str, columns: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return page(title, lead, table(columns, rows))
