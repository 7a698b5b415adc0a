"""`dume connect`. Settings go to stdout and advice to stderr, so the output can become a file."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from dume.access.keys import PLACEHOLDER_KEY
from dume.core.errors import InvalidError, NotFoundError, excerpt
from dume.core.names import Entity
from dume.settings import Settings, load_settings
from dume.surfaces.cli.clients import CLIENTS, Install, Snippet
from dume.surfaces.cli.options import AsJson, Config, EntityName
from dume.surfaces.cli.output import say, say_json
from dume.surfaces.server.daemon import find_server, local_url

_ANY_MODEL = "YOUR_MODEL"
_NAMES = ", ".join(CLIENTS)

Client = Annotated[
    str, typer.Argument(help=f"One of: {_NAMES}.", autocompletion=lambda: list(CLIENTS))
]
Door = Annotated[
    Literal["gateway", "mcp"] | None, typer.Option(help="Leave the other door's settings out.")
]
Port = Annotated[int | None, typer.Option(help="Else the running server's, or the setting.")]


def connect(
    client: Client,
    only: Door = None,
    model: Annotated[str, typer.Option(help="A model that the upstream serves.")] = _ANY_MODEL,
    port: Port = None,
    as_json: AsJson = False,
    entity: EntityName = None,
    config: Config = None,
) -> None:
    """Print the settings that connect a client to this install."""
    name = "-".join(client.lower().replace("_", " ").split())
    if name not in CLIENTS:
        message = f"There are no settings for {excerpt(client)}. Choose from: {_NAMES}."
        raise NotFoundError(message, code="unknown_client")
    settings = load_settings(config, port=port)
    running = find_server(settings.home) if port is None else None
    url = running.url if running and running.url else local_url(settings.host, settings.port)
    entity = Entity.named(settings.default_entity_id if entity is None else entity).name
    environment = _environment(settings, entity, config)
    install = Install(url, entity, model, environment, only != "mcp", only != "gateway")
    if not (snippets := CLIENTS[name](install)):
        raise InvalidError(f"Dume has only MCP settings for {name}. Leave out --only.")
    if as_json:
        say_json({"client": name, "settings": [each._asdict() for each in snippets]})
    else:
        for snippet in snippets:
            _print(snippet)


def _environment(settings: Settings, entity: str, config: Path | None) -> dict[str, str]:
    """A client starts the stdio server in a folder and an environment of its own."""
    environment = {"DUME_HOME": str(settings.home), "DUME_DEFAULT_ENTITY_ID": entity}
    if named := config or os.environ.get("DUME_CONFIG"):
        environment["DUME_CONFIG"] = str(Path(named).expanduser().absolute())
    return environment


def _print(snippet: Snippet) -> None:
    advice = (
        f"Add this to {snippet.where}",
        snippet.note,
        _ANY_MODEL in snippet.text and f"Replace {_ANY_MODEL} with a model of your upstream.",
        PLACEHOLDER_KEY in snippet.text and f"If you made API keys, replace {PLACEHOLDER_KEY}.",
    )
    say("\n".join(f"# {line}" for line in advice if line), err=True)
    say(snippet.text)
