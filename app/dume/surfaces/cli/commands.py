"""Operations as commands, which work on the home directly.

Required parameters are arguments and the rest are options, repeated for a list and JSON for an
object. `arguments` reads what was typed and `output` prints the result.
"""

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError
from typer.core import TyperCommand

from dume.core.errors import InvalidError, excerpt
from dume.core.names import EVERY_ENTITY
from dume.kinds.conversations.audience import has_turns
from dume.kinds.documents.freshness import working_in
from dume.ops.operation import Call, Operation
from dume.ops.problems import describe_problems
from dume.projects.here import checkout_here
from dume.records.entities import list_entities, read_entity
from dume.store.contract import DEFAULT_TENANT_NAME
from dume.surfaces.cli.arguments import is_register_value, read_arguments, takes_assignment
from dume.surfaces.cli.opening import opened_call
from dume.surfaces.cli.options import AsJson, Config, EntityName, Personal, Private, TenantName
from dume.surfaces.cli.output import say, show
from dume.surfaces.cli.panels import ADVICE, GROUPS
from dume.surfaces.parameters import Parameter, parameters_of

_NEGATIVE_NUMBER = re.compile(r"-[\d.]")
_PYTHON_TYPES = {"boolean": bool, "integer": int, "number": float}
_RENAMED = {"opcode": "key", "k": "limit"}  # what the other doors call it where they are free to
_ABOUT_AN_ENTITY = (
    *("state", "get", "history", "profile", "wake", "handoffs", "requests", "stats", "forget"),
    *("search", "zoom", "impact", "context", "memories list", "documents list", "rules list"),
    *("bin list", "conversations"),
)
_SHOWING_TURNS = ("wake", "search", "query", "conversations", "turns", "requests", "bin list")
_LEFT_OUT = (
    "Turns that were said to a private upstream are left out, since a hosted model may be reading "
    "this. The user can see them in a terminal of their own."
)
# Agents set these for the commands that they run, some of them in a terminal.
AGENTS_VARIABLES = (
    *("AI_AGENT", "CLAUDECODE", "CLINE_ACTIVE", "CODEX_SANDBOX", "CODEX_THREAD_ID"),
    *("CURSOR_AGENT", "GEMINI_CLI", "OPENCODE"),
)
_SHARED = (
    ("as_json", AsJson, False),
    ("entity", EntityName, None),
    ("personal", Personal, False),
    ("tenant", TenantName, DEFAULT_TENANT_NAME),
    ("config", Config, None),
)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Only then, or a mistyped option would be stored as a value.
        ctx.ignore_unknown_options = any(map(_NEGATIVE_NUMBER.match, args))
        return super().parse_args(ctx, args)


def register(app: typer.Typer, operations: Iterable[Operation]) -> None:
    groups: dict[str, dict[str, Operation]] = {}
    for operation in operations:
        if operation.command:
            group, _, name = operation.command.rpartition(" ")
            groups.setdefault(group, {})[name] = operation
    for group, members in groups.items():
        parent = typer.Typer(help=GROUPS.get(group)) if group else app
        for name, operation in members.items():
            help = f"{operation.description} {ADVICE.get(str(operation.command), '')}".strip()
            parent.command(name, cls=_Command, help=help)(_command(operation))
        if group:
            app.add_typer(parent, name=group)


def _command(operation: Operation) -> Callable[..., None]:
    parameters = parameters_of(operation)
    shows_turns = operation.command in _SHOWING_TURNS
    may_preview = operation.command == "forget"

    def command(
        as_json: bool,
        entity: str | None,
        personal: bool,
        tenant: str,
        config: Path | None,
        private: bool = False,
        **typed: Any,
    ) -> None:
        arguments = _validated(operation, read_arguments(parameters, typed))
        with opened_call(entity, tenant, config, personal=personal) as call:
            if operation.command in _ABOUT_AN_ENTITY and not as_json:
                _warn_if_unknown(call)
            lists_turns = shows_turns or (may_preview and arguments["query"])
            if lists_turns and not private:
                call = _for_its_reader(call)
            with working_in(checkout_here()):
                result = operation(call, arguments)
        show(result, as_json=as_json)

    declared = [*(_declared(each, takes_assignment(parameters)) for each in parameters), *_SHARED]
    if shows_turns or may_preview:
        declared.append(("private", Private, False))
    command.__annotations__ = {name: annotation for name, annotation, _ in declared}
    command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=hint, default=value)
            for name, hint, value in declared
        ]
    )
    return command


def _for_its_reader(call: Call) -> Call:
    """An unknown agent looks like any script, so a pipe is doubted where hosted models work."""
    is_an_agent = any(map(os.environ.get, AGENTS_VARIABLES))
    if sys.stdout.isatty() and not is_an_agent:
        return call
    means_all = call.entity.name.lower() in (EVERY_ENTITY, "all")
    scope = b"" if means_all else call.entity.id
    with call.read() as snapshot:
        is_doubted = is_an_agent or has_turns(snapshot, scope, private=False)
        if not (is_doubted and has_turns(snapshot, scope, private=True)):
            return call
    say(_LEFT_OUT, err=True)
    return replace(call, hears_private=False)


def _warn_if_unknown(call: Call) -> None:
    """An empty answer is most often a mistyped or forgotten --entity."""
    with call.read() as snapshot:
        if read_entity(snapshot, call.entity) is None and any(list_entities(snapshot)):
            advice = "`dume entities` lists the others; choose one with --entity."
            say(f"The entity {excerpt(call.entity.name)} holds nothing. {advice}", err=True)


def _validated(operation: Operation, given: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(operation.input.model_validate(given))
    except ValidationError as error:
        raise InvalidError(describe_problems(error.errors(), _RENAMED)) from None


def _declared(parameter: Parameter, assignment: bool) -> tuple[str, Any, Any]:
    """The name, annotation and default that typer reads."""
    name, single = parameter.name, parameter.item or parameter
    kind: Any = _PYTHON_TYPES.get("".join(single.types), str)
    kind = list[kind] if parameter.item else kind
    shown: dict[str, Any] = {"help": _help(parameter), "autocompletion": lambda: single.choices}
    if parameter.required:
        metavar = _RENAMED.get(name, name).upper()
        default = None if assignment and name == "value" else inspect.Parameter.empty
        return name, Annotated[kind, typer.Argument(metavar=metavar, **shown)], default
    flags = "--" + _RENAMED.get(name, name).replace("_", "-")
    if kind is bool:
        return name, *_switch(flags, parameter)
    if kind is int or kind is float:
        return name, Annotated[kind | None, typer.Option(flags, **shown)], parameter.default
    usual = parameter.default if isinstance(parameter.default, str) else ""
    option = typer.Option(flags, show_default=usual or False, **shown)
    return name, Annotated[kind | None, option], None


def _switch(flag: str, parameter: Parameter) -> tuple[Any, bool | None]:
    """A flag only changes the default, so just a filter, which has none, is a pair."""
    flags, help = flag, parameter.description
    if parameter.default is None:
        flags = f"{flag}/--no-{flag[2:]}"
    elif parameter.default:
        flags, help = " /--off", f"Make it no longer {parameter.name}."
    option = typer.Option(flags, help=help, show_default=False)
    return Annotated[bool | None, option], parameter.default


def _help(parameter: Parameter) -> str:
    single = parameter.item or parameter
    hints = (
        parameter.description,
        single.choices and f"One of: {', '.join(single.choices)}.",
        "object" in single.types and "JSON, @FILE, or - for standard input.",
        is_register_value(single) and "Text, a number, true, false, or - for standard input.",
        parameter.item and "May be repeated.",
    )
    return " ".join(hint for hint in hints if isinstance(hint, str) and hint)
