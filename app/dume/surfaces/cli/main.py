"""The `dume` command. Only the command that is run is built, and it imports what it needs."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer
from typer.models import CommandInfo, TyperInfo

from dume.core.errors import DumeError
from dume.settings import load_settings
from dume.surfaces.cli import (
    backup,
    connect,
    decisions,
    doctor,
    ingest,
    keys,
    login_service,
    portable,
    projects,
    running,
    serving,
    upkeep,
)
from dume.surfaces.cli.options import Config
from dume.surfaces.cli.output import say, say_json
from dume.surfaces.cli.panels import PANEL_OF

_HELP = "A gateway that gives any LLM client a deterministic memory. With no command, it serves."
_OWN_OPTIONS = ("--help", "--version", "--install-completion", "--show-completion")


def serve(
    host: Annotated[
        str | None, typer.Option(help="Address to bind.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option("--port", "-p", help="Port to bind.", show_default="8095")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Processes.", show_default="1")] = None,
    upstream: Annotated[str | None, typer.Option(help="The default upstream's base URL.")] = None,
    config: Config = None,
) -> None:
    """Run the gateway."""
    from dume.surfaces.server.main import serve as run_server

    flags = {"host": host, "port": port, "workers": workers, "upstream_base_url": upstream}
    run_server(load_settings(config, **flags))


def create_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """With at least the command that `arguments` name; with every command if they name none."""
    app = _written_commands()
    written = [each for each in app.registered_commands if _names(arguments, _name_of(each))]
    groups = [each for each in app.registered_groups if _names(arguments, _name_of(each))]
    if written or groups:
        app.registered_commands, app.registered_groups = written, groups
        return app
    from dume.ops.table import OPERATIONS
    from dume.surfaces.cli import commands

    named = [each for each in OPERATIONS if each.command and _names(arguments, each.command)]
    app = _empty_app() if named else app
    commands.register(app, named or OPERATIONS)
    if not named:
        _arrange(app)
    return app


def _arrange(app: typer.Typer) -> None:
    """Typer shows the panels in the order in which their first commands come."""
    places = {name: place for place, name in enumerate(PANEL_OF)}
    for entries in (app.registered_commands, app.registered_groups):
        entries.sort(key=lambda each: places.get(_name_of(each), len(places)))
        for entry in entries:
            entry.rich_help_panel = PANEL_OF.get(_name_of(entry))


def _empty_app() -> typer.Typer:
    return typer.Typer(help=_HELP, callback=_own_options, pretty_exceptions_enable=False)


def _written_commands() -> typer.Typer:
    app = _empty_app()
    app.command()(serve)
    app.command()(running.run)
    serving.register(app)
    upkeep.register(app)
    backup.register(app)
    app.command()(connect.connect)
    app.command()(doctor.doctor)
    app.command()(ingest.ingest)
    app.command()(ingest.allow)
    portable.register(app)
    app.add_typer(projects.app, name="projects")
    app.add_typer(login_service.app, name="service")
    app.add_typer(keys.app, name="keys")
    app.add_typer(decisions.app, name="decisions")
    return app


def _name_of(command: CommandInfo | TyperInfo) -> str:
    return command.name or getattr(command.callback, "__name__", "")


def _names(arguments: Sequence[str], command: str) -> bool:
    words = command.split()
    return list(arguments[: len(words)]) == words


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"dume {version('dume-gateway')}")
        raise typer.Exit


def _own_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run(arguments: list[str]) -> int:
    """Returns the exit status: 1 for a refusal or failure, 2 for a misspelt command line."""
    words = arguments
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in _OWN_OPTIONS):
        words = ["serve", *arguments]
    elif arguments[0].isdecimal():  # as DUMEdb takes its port
        words = ["serve", "--port", *arguments]
    try:
        return int(create_app(arguments)(words, prog_name="dume", standalone_mode=False) or 0)
    except DumeError as error:
        _report(error.code, error.message, arguments)
    except typer.Abort:
        _report("aborted", "Nothing was done.", arguments)
    except typer.TyperException as error:
        _report("invalid_usage", _usage_advice(error), arguments)
        return 2
    return 1


def _usage_advice(error: typer.TyperException) -> str:
    context, message = getattr(error, "ctx", None), error.format_message()
    if not message.endswith((".", "?", "?)")):
        message += "."
    name = context.info_name if context else ""
    if name == "run" and "No such option" in message:
        message += " The client's own options go after `--`, as in `dume run codex -- --help`."
    elif name == "forget" and "extra argument" in message:
        message += ' Find what to forget with `dume forget --query "WORDS"`.'
    elif context and "extra argument" in message:
        takes_text = any(each.param_type_name == "argument" for each in context.command.params)
        message += " Put quotes around several words." if takes_text else " It takes only options."
    return f"{message} See `{context.command_path if context else 'dume'} --help`."


def _report(code: str, message: str, arguments: list[str]) -> None:
    if "--json" in arguments:
        say_json({"error": {"code": code, "message": message}}, err=True)
    else:
        say(f"dume: {message} ({code})", err=True)


def main() -> None:
    sys.exit(run(sys.argv[1:]))
