"""Options that most commands share."""

from pathlib import Path
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Config = Annotated[Path | None, typer.Option("--config", help="A TOML file of settings.")]
EntityName = Annotated[
    str | None,
    typer.Option("--entity", help="Whose memory; else this folder's project, or the default."),
]
Personal = Annotated[
    bool, typer.Option("--global", help="Use the personal entity, which every project sees.")
]
Private = Annotated[
    bool, typer.Option("--private", help="Show turns said to a private upstream, whoever reads.")
]
TenantName = Annotated[str, typer.Option("--tenant", help="Whose data, as in `dume keys create`.")]
