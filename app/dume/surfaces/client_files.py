"""Where each client keeps its user's settings, given the variables that move them."""

from collections.abc import Mapping
from pathlib import Path

Variables = Mapping[str, str]


def claude_folder(variables: Variables) -> Path:
    return Path(variables.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def codex_folder(variables: Variables) -> Path:
    return Path(variables.get("CODEX_HOME") or Path.home() / ".codex")


def continue_folder(variables: Variables) -> Path:
    return Path(variables.get("CONTINUE_GLOBAL_DIR") or Path.home() / ".continue")


def cline_providers(variables: Variables) -> Path:
    usual = _cline_settings(variables) / "providers.json"
    return Path(variables.get("CLINE_PROVIDER_SETTINGS_PATH") or usual)


def cline_mcp_servers(variables: Variables) -> Path:
    usual = _cline_settings(variables) / "cline_mcp_settings.json"
    return Path(variables.get("CLINE_MCP_SETTINGS_PATH") or usual)


def _cline_settings(variables: Variables) -> Path:
    folder = Path(variables.get("CLINE_DIR") or Path.home() / ".cline")
    return Path(variables.get("CLINE_DATA_DIR") or folder / "data", "settings")


def opencode_folder(variables: Variables) -> Path:
    """OpenCode reads it whatever other files its own variables add."""
    return Path(variables.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
