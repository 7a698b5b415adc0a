"""Continue. It gets a copy of its config.yaml.

The copy is edited as YAML's nodes, not as values, since Continue reads a later YAML than PyYAML.
"""

import json
import re
from pathlib import Path
from typing import cast

import yaml

from dume.access.keys import PLACEHOLDER_KEY
from dume.core.errors import InvalidError
from dume.surfaces.client_files import continue_folder
from dume.surfaces.run.providers import BASE_URLS, with_v1
from dume.surfaces.run.reading import Table, parsed, read_dotenv, read_text, table_at, take_option
from dume.surfaces.run.run import Launch, Run, is_routable, not_carried

_BASE_URLS = {**BASE_URLS, "xAI": BASE_URLS["xai"], "llama.cpp": "http://localhost:8000"}
_OTHER_APIS = ("askSage", "azure", "bedrock", "cohere", "gemini", "moonshot", "vertexai", "watsonx")
_SECRET = re.compile(r"\$\{\{\s*secrets\.([\w-]+)\s*\}\}")
_TEXT = "tag:yaml.org,2002:str"


def prepare(run: Run) -> Launch:
    given, arguments = take_option(run.arguments, "--config")
    home = continue_folder(run.environment)
    path = Path(given[-1]).expanduser() if given else home / "config.yaml"
    if given and not path.is_file():
        raise InvalidError(f"--config should name a file, and {given[-1]} is none.")
    run.note_direct(take_option(arguments, "--model")[0])  # each comes from its hub
    text = read_text(path)
    models = parsed(text, yaml.safe_load, path).get("models")
    if models and isinstance(models, list):
        text = _routed(run, text, [table_at(each) for each in models], home, path.parent)
    elif model := run.first_model():
        text = _with_upstream(run, model)
    else:
        return run.without_model()
    return Launch(["--config", str(run.belongings.write("config.yaml", text)), *arguments])


def _routed(run: Run, text: str, models: list[Table], home: Path, folder: Path) -> str:
    root = cast(yaml.Node, yaml.compose(text))
    nodes = _field(root, "models")
    secrets = _secrets(run, home)
    chatting = [each for each in models if "chat" in str(each.get("roles") or "chat")]
    direct = []
    for place, model in enumerate(models):
        url = _url_of(model, secrets)
        if url and nodes:
            nodes.value[place] = _with_field(nodes.value[place], "apiBase", run.route(url))
        elif model in chatting:
            direct.append(str(model.get("name") or model.get("uses")))
    if chatting and len(direct) == len(chatting):
        raise not_carried(f"of {direct[0]}")
    run.note_direct(direct)
    _anchor_blocks(root, folder)
    version = (1, 1) if re.search(r"^%YAML 1\.1", text, re.M) else None
    return str(yaml.serialize(root, version=version, allow_unicode=True, width=1 << 30))


def _url_of(model: Table, secrets: dict[str, str]) -> str | None:
    """None if Dume cannot carry it."""
    provider = str(model.get("provider"))
    written = str(model.get("apiBase") or _BASE_URLS.get(provider, ""))
    url = _SECRET.sub(lambda found: secrets.get(found[1], found[0]), written)
    if provider in _OTHER_APIS or "${{" in url or not is_routable(url):
        return None
    return with_v1(url) if provider == "ollama" else url


def _secrets(run: Run, home: Path) -> dict[str, str]:
    secrets: dict[str, str] = {}
    for folder in (run.folder / ".continue", home, run.folder):
        secrets |= read_dotenv(folder / ".env")
    return secrets | dict(run.environment)


def _field(mapping: yaml.Node, name: str) -> yaml.Node | None:
    """Of two with one name, the last counts, as it does among the values."""
    return next((value for key, value in reversed(mapping.value) if key.value == name), None)


def _with_field(mapping: yaml.Node, name: str, text: str) -> yaml.Node:
    """A new node, since others may take their fields from this one."""
    others = [(key, value) for key, value in mapping.value if key.value != name]
    field = (yaml.ScalarNode(_TEXT, name), yaml.ScalarNode(_TEXT, text))
    return yaml.MappingNode(mapping.tag, [*others, field])


def _anchor_blocks(root: yaml.Node, folder: Path) -> None:
    """`uses: ./file` is looked for in the working folder, and then beside the file that says so."""
    sections = [value for _, value in root.value if isinstance(value, yaml.SequenceNode)]
    blocks = [each for section in sections for each in section.value]
    for block in blocks:
        used = _field(block, "uses") if isinstance(block, yaml.MappingNode) else None
        if used and str(used.value).startswith(".") and not Path(used.value).exists():
            used.value = str(folder.absolute() / used.value)


def _with_upstream(run: Run, name: str) -> str:
    model = {
        "name": "Dume",
        "provider": "openai",
        "model": name,
        "apiBase": run.route(None),
        "apiKey": PLACEHOLDER_KEY,
        "capabilities": ["tool_use"],  # or it sends tools' results as the user's words
    }
    return json.dumps({"name": "Dume", "version": "1.0.0", "schema": "v1", "models": [model]})
