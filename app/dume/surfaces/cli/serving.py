"""`dume mcp`, `dume status`, `dume stop` and `dume view`."""

import webbrowser
from typing import Annotated
from urllib.parse import quote

import typer

from dume.settings import load_settings
from dume.store.contract import DEFAULT_TENANT_NAME
from dume.surfaces.cli.opening import opened_call
from dume.surfaces.cli.options import AsJson, Config, EntityName, TenantName
from dume.surfaces.cli.output import say, say_json

_NOT_RUNNING = 3  # what service managers' status commands exit with


def register(app: typer.Typer) -> None:
    for command in (mcp, status, stop, view):
        app.command()(command)


def mcp(
    serve: Annotated[
        bool, typer.Option("--serve", help="Also start the HTTP server, unless one runs.")
    ] = False,
    entity: Annotated[
        str | None, typer.Option("--entity", help="The one entity that its tools reach.")
    ] = None,
    default_entity: Annotated[
        str | None, typer.Option(help="The entity of a call that names none.")
    ] = None,
    tenant: TenantName = DEFAULT_TENANT_NAME,
    config: Config = None,
) -> None:
    """Speak MCP on standard input and output."""
    from dume.surfaces.mcp.stdio import run

    run(serve=serve, entity=entity, default_entity=default_entity, tenant=tenant, config=config)


def status(as_json: AsJson = False, config: Config = None) -> None:
    """Say whether this home's server runs, and where. Exits with 3 if it does not."""
    from dume.surfaces.server.daemon import find_server

    home = load_settings(config).home
    found = find_server(home)
    if as_json:
        facts = {name: getattr(found, name, None) for name in ("pid", "url", "started")}
        say_json({"running": found is not None, **facts, "home": str(home)})
    elif found is None:
        say(f"No server runs for {home}. `dume serve` starts one.")
    else:
        doing = f"serving at {found.url}" if found.url else "starting"
        say(f"Dume is {doing}\n  process    {found.pid}\n  home       {home}")
    if found is None:
        raise typer.Exit(_NOT_RUNNING)


def stop(as_json: AsJson = False, config: Config = None) -> None:
    """Stop this home's server, once it has finished the replies under way."""
    from dume.surfaces.server.daemon import stop_server

    home = load_settings(config).home
    stopped = stop_server(home)
    if as_json:
        say_json({"stopped": stopped is not None, "pid": stopped and stopped.pid})
    else:
        say(f"Stopped process {stopped.pid}." if stopped else f"No server runs for {home}.")


def view(
    entity: EntityName = None,
    browser: Annotated[
        bool, typer.Option(" /--no-browser", help="Only print its URL.", show_default=False)
    ] = True,
    config: Config = None,
) -> None:
    """Show the code map in the inspector. It starts this home's server, unless one runs."""
    from dume.surfaces.server.detached import started_server

    with opened_call(entity, DEFAULT_TENANT_NAME, config) as call:
        settings, name = call.runtime.settings, call.entity.name
    found = started_server(settings.home, config)
    url = f"{found.url}/inspector/index.html#code/{quote(name, safe='')}"
    say(url)
    if browser:
        webbrowser.open(url)
