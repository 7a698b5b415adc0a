"""The settings that point each client at this install, in the client's own format."""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from dume.access.keys import PLACEHOLDER_KEY
from dume.core.errors import InvalidError
from dume.surfaces import client_files

ANY_KEY = "YOUR_DUME_KEY"

# -P keeps the modules of the folder that a client works in from shadowing Python's own.
_ARGUMENTS = ["-P", "-m", "dume.mcp_server", "--serve"]
_NO_FOLDER = "It states no folder, so it uses your personal memory unless you give --entity."
_UNPRINTABLE = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Snippet(NamedTuple):
    where: str
    format: Literal["json", "yaml", "toml", "python", "sh"]
    text: str
    note: str = ""


@dataclass(frozen=True)
class Install:
    url: str
    entity: str | None  # else the folder that the client works in decides
    model: str
    environment: dict[str, str]  # of the stdio server
    gateway: bool = True
    mcp: bool = True
    is_shared: bool = False  # the server is elsewhere, so it serves the tools too and wants a key

    @property
    def key(self) -> str:
        return ANY_KEY if self.is_shared else PLACEHOLDER_KEY

    @property
    def entity_url(self) -> str:
        return f"{self.url}/e/{quote(self.entity, safe='')}" if self.entity else self.url

    @property
    def root(self) -> str:
        """Clients refuse or garble a header that is not ASCII, so such a name goes in the path."""
        return self.url if self.headers else self.entity_url

    @property
    def headers(self) -> dict[str, str]:
        return {"X-Entity-ID": self.entity} if self.entity and self.entity.isascii() else {}

    @property
    def header_field(self) -> dict[str, dict[str, str]]:
        return {"headers": self.headers} if self.headers else {}

    @property
    def tools_url(self) -> str:
        return f"{self.entity_url}/mcp"

    @property
    def tools_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"}

    @property
    def arguments(self) -> list[str]:
        """Of the stdio server, which also starts the gateway unless one runs."""
        return [*_ARGUMENTS, f"--default-entity={self.entity}"] if self.entity else _ARGUMENTS

    def server(self, transport: str = "", url_field: str = "url") -> dict[str, Any]:
        """Each client has its own name for Streamable HTTP."""
        if not self.is_shared:
            return {"command": sys.executable, "args": self.arguments, "env": self.environment}
        kind = {"type": transport} if transport else {}
        return kind | {url_field: self.tools_url, "headers": self.tools_headers}


def _cline(install: Install) -> list[Snippet]:
    name = "openai-compatible"
    settings = {
        "provider": name,
        "baseUrl": f"{install.root}/v1",
        "apiKey": install.key,
        "model": install.model,
        **install.header_field,
    }
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z"
    provider = {"settings": settings, "updatedAt": now, "tokenSource": "manual"}
    file = {"version": 1, "lastUsedProvider": name, "modes": {}, "providers": {name: provider}}
    note = "In an IDE, choose the provider OpenAI Compatible and enter the same values."
    where = _shown(client_files.cline_providers(os.environ))
    gateway = [_json(where, file, note)] if install.gateway else []
    note = "In an IDE: MCP Servers > Configure > Configure MCP Servers."
    where = _shown(client_files.cline_mcp_servers(os.environ))
    return gateway + _mcp_file(where, note, "streamableHttp")(install)


def _continue(install: Install) -> list[Snippet]:
    model = f"""models:
  - name: Dume
    provider: openai
    model: {_inline(install.model)}
    apiBase: {_inline(f"{install.root}/v1")}
    apiKey: {install.key}
    roles: [chat, edit, apply]
    capabilities: [tool_use]"""
    if install.headers:
        model += f"\n    requestOptions: {_inline(install.header_field)}"
    fields = install.server("streamable-http")
    if install.is_shared:
        fields["requestOptions"] = {"headers": fields.pop("headers")}
    server = ["mcpServers:", "  - name: dume"]
    server += [f"    {name}: {_inline(value)}" for name, value in fields.items()]
    lines = ["name: Dume", "version: 1.0.0", "schema: v1"]
    lines += ([model] if install.gateway else []) + (server if install.mcp else [])
    where = _shown(client_files.continue_folder(os.environ) / "config.yaml")
    return [Snippet(where, "yaml", "\n".join(lines))]


def _codex(install: Install) -> list[Snippet]:
    headers = install.headers | (install.tools_headers if install.is_shared else {})
    fields = install.server()
    if install.is_shared:
        fields["http_headers"] = fields.pop("headers")
    provider = f"""model = {_inline(install.model)}
model_provider = "dume"

[model_providers.dume]
name = "Dume"
base_url = {_inline(f"{install.root}/v1")}
wire_api = "responses\""""
    if headers:
        provider += f"\nhttp_headers = {_inline(headers, ' = ')}"
    server = "[mcp_servers.dume]" + "".join(
        f"\n{name} = {_inline(value, ' = ')}" for name, value in fields.items()
    )
    tables = ([provider] if install.gateway else []) + ([server] if install.mcp else [])
    note = (
        "The two model lines go above every table. The upstream must serve the Responses API. "
        'To send an API key, add env_key = "VARIABLE" to the provider. To use your ChatGPT '
        "login, add requires_openai_auth = true; the upstream must then be ChatGPT's."
    )
    where = _shown(client_files.codex_folder(os.environ) / "config.toml")
    return [Snippet(where, "toml", "\n\n".join(tables), note * install.gateway)]


def _opencode(install: Install) -> list[Snippet]:
    provider = {
        "name": "Dume",
        "npm": "@ai-sdk/openai-compatible",
        "options": {
            "baseURL": f"{install.root}/v1",
            "apiKey": install.key,
            **install.header_field,
        },
        "models": {install.model: {"name": f"{install.model} through Dume"}},
    }
    command = [sys.executable, *install.arguments]
    local = {"type": "local", "command": command, "environment": install.environment}
    server = install.server("remote") if install.is_shared else local
    gateway = {"model": f"dume/{install.model}", "provider": {"dume": provider}}
    file = (gateway if install.gateway else {}) | ({"mcp": {"dume": server}} if install.mcp else {})
    return [_json(_shown(client_files.opencode_folder(os.environ) / "opencode.json"), file)]


def _claude_code(install: Install) -> list[Snippet]:
    variables = {"ANTHROPIC_BASE_URL": install.root, "ENABLE_TOOL_SEARCH": "true"}
    if install.headers:
        variables["ANTHROPIC_CUSTOM_HEADERS"] = f"X-Entity-ID: {install.entity}"
    if install.is_shared:
        variables["ANTHROPIC_AUTH_TOKEN"] = install.key
    note = (
        "The upstream must serve the Messages API: dume --upstream https://api.anthropic.com/v1. "
        "With any other, leave out ENABLE_TOOL_SEARCH. A Dume API key goes in "
        "ANTHROPIC_AUTH_TOKEN, and replaces your login. For one project alone, use its "
        ".claude/settings.local.json."
    )
    where = _shown(client_files.claude_folder(os.environ) / "settings.json")
    gateway = [_json(where, {"env": variables}, note)] * install.gateway
    return gateway + _mcp_file(".mcp.json", "That file is in the project's folder.", "http")(
        install
    )


def _open_webui(install: Install) -> list[Snippet]:
    note = (
        "Enter these in the form. In a container, 127.0.0.1 is the container itself: "
        "use the host's network, or a name for Dume that is in DUME_ALLOWED_HOSTS."
    )
    connection = {"URL": f"{install.entity_url}/v1", "Key": install.key}
    tools = {"Type": "MCP (Streamable HTTP)", "URL": install.tools_url}
    naming = {"ENABLE_FORWARD_USER_INFO_HEADERS": "true"}
    why = "Start it with this variable, or each user's chats are recalled for all the others."
    gateway = [
        _json("Admin Settings > Connections > OpenAI API", connection, note),
        _json("Open WebUI's environment", naming, why),
    ]
    mcp = [_json("Admin Settings > External Tools > Add Server", tools)]
    return gateway * install.gateway + mcp * install.mcp


def _claude_desktop(install: Install) -> list[Snippet]:
    if install.is_shared:
        raise InvalidError("Claude Desktop's settings file takes no URL. Leave out --url.")
    note = "Then quit Claude and start it again."
    return _mcp_file(f"{_desktop_folder()}claude_desktop_config.json", note)(install)


def _desktop_folder() -> str:
    if sys.platform == "win32":
        # Its installer makes a packaged app, which has an %APPDATA% of its own.
        packages = Path(os.environ.get("LOCALAPPDATA", ""), "Packages")
        packaged = packages.glob("Claude_*/LocalCache/Roaming/Claude")
        return str(next(packaged, "%APPDATA%\\Claude")) + "\\"
    if sys.platform == "darwin":
        return "~/Library/Application Support/Claude/"
    return "~/.config/Claude/"


def _roo(install: Install) -> list[Snippet]:
    profile: dict[str, Any] = {
        "id": "dume",
        "apiProvider": "openai",
        "openAiBaseUrl": f"{install.root}/v1",
        "openAiApiKey": install.key,
        "openAiModelId": install.model,
    }
    if install.headers:
        profile["openAiHeaders"] = install.headers
    file = {"providerProfiles": {"currentApiConfigName": "Dume", "apiConfigs": {"Dume": profile}}}
    note = "Or choose the provider OpenAI Compatible, and enter the same values."
    gateway = [_json("a new file, and import that in Roo's settings", file, note)]
    tools = _mcp_file("mcp_settings.json", "MCP > Edit Global MCP opens it.", "streamable-http")
    return gateway * install.gateway + tools(install)


def _aider(install: Install) -> list[Snippet]:
    text = f"""model: {_inline(f"openai/{install.model}")}
openai-api-base: {_inline(f"{install.entity_url}/v1")}
openai-api-key: {install.key}"""
    note = _NO_FOLDER + " A repository can have an .aider.conf.yml of its own."
    return [Snippet("~/.aider.conf.yml", "yaml", text, note)] * install.gateway


def _langchain(install: Install) -> list[Snippet]:
    text = f"""from langchain_openai import ChatOpenAI

llm = ChatOpenAI(
    model={install.model!a},
    base_url={install.entity_url + "/v1"!a},
    api_key={install.key!a},
)"""
    return [Snippet("your program", "python", text, _NO_FOLDER)] * install.gateway


def _openai(install: Install) -> list[Snippet]:
    text = f"""export OPENAI_BASE_URL={shlex.quote(f"{install.entity_url}/v1")}
export OPENAI_API_KEY={install.key}"""
    note = "OpenAI's SDKs read these. In any other client, enter them as its base URL and key."
    return [Snippet("the client's environment", "sh", text, note)] * install.gateway


def _mcp_file(
    where: str, note: str = "", transport: str = "", url_field: str = "url"
) -> Callable[[Install], list[Snippet]]:
    def snippets(install: Install) -> list[Snippet]:
        servers = {"dume": install.server(transport, url_field)}
        return [_json(where, {"mcpServers": servers}, note)] if install.mcp else []

    return snippets


def _shown(path: Path) -> str:
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home()).as_posix()}"
    return str(path)


def _json(where: str, content: Mapping[str, object], note: str = "") -> Snippet:
    return Snippet(where, "json", json.dumps(content, indent=2), note)


def _inline(value: object, between: str = ": ") -> str:
    """One line of YAML or, with " = ", of TOML. Neither reads JSON's surrogate pairs."""
    text = json.dumps(value, ensure_ascii=False, separators=(", ", between))
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


CLIENTS: Mapping[str, Callable[[Install], list[Snippet]]] = {
    "cline": _cline,
    "continue": _continue,
    "cursor": _mcp_file("~/.cursor/mcp.json"),
    "windsurf": _mcp_file("~/.codeium/windsurf/mcp_config.json", url_field="serverUrl"),
    "antigravity": _mcp_file(
        "~/.gemini/config/mcp_config.json",
        "Older versions keep it elsewhere: Manage MCP Servers > View raw config opens it.",
        url_field="serverUrl",
    ),
    "claude-desktop": _claude_desktop,
    "claude-code": _claude_code,
    "codex": _codex,
    "opencode": _opencode,
    "open-webui": _open_webui,
    "roo": _roo,
    "aider": _aider,
    "langchain": _langchain,
    "openai": _openai,
}
OTHER_NAMES = {"roo-code": "roo", "openai-compatible": "openai", "generic": "openai"}
