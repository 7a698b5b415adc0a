"""Which reader a file gets, from its name alone."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

SUFFIXES = {
    "text": ".txt .text .rst .adoc .org .tex .log .srt .vtt",
    "markdown": ".md .markdown .mdx .mdc",
    "html": ".html .htm .xhtml",
    "csv": ".csv",
    "tsv": ".tsv .tab",
    "json": ".json .jsonc .geojson",
    "jsonl": ".jsonl .ndjson",
    "yaml": ".yaml .yml",
    "toml": ".toml",
    "ini": ".ini .cfg .conf",
    "properties": ".properties",
    "ipynb": ".ipynb",
    "eml": ".eml",
    "rtf": ".rtf",
    "epub": ".epub",
    "pdf": ".pdf",
    "docx": ".docx .docm .dotx .dotm",
    "xlsx": ".xlsx .xlsm .xltx .xltm",
    "pptx": ".pptx .pptm .ppsx .potx",
    "odt": ".odt .ott",
    "ods": ".ods .ots",
    "odp": ".odp .otp .odg",
    "doc": ".doc",
    "xls": ".xls",
}
_FORMATS = {suffix: form for form, suffixes in SUFFIXES.items() for suffix in suffixes.split()}
# The size of these says little of the work.
COMPRESSED = ("pdf", "docx", "xlsx", "pptx", "odt", "ods", "odp", "epub", "doc", "xls")
_WITH_FIELDS = ("json", "yaml", "toml", "ini", "properties")
_PROSE_NAMES = frozenset({"readme", "license", "notice", "changelog", "authors", "todo", "notes"})
MANIFESTS = {
    "pyproject.toml": "toml:pyproject",
    "cargo.toml": "toml:cargo",
    "package.json": "json:config",
    "composer.json": "json:config",
    "chart.yaml": "yaml:config",
    "pubspec.yaml": "yaml:config",
}
_COMPOSE = re.compile(r"(?:docker-)?compose(?:[.-].*)?")
_CONFIG = re.compile(r"(?:config|configuration|settings|(?<![a-z])(?:conf|app|application))\b")
_DATA = re.compile(r"(?<![a-z])(?:lock|data|schema|fixtures?)(?![a-z])")
_CONFIG_FOLDERS = frozenset({"config", "configs", "conf", "settings", ".config"})
_DATA_FOLDERS = frozenset({"fixtures", "testdata", "locales", "i18n"})


@lru_cache(maxsize=1)  # it is asked for a file's id, and then for its reader
def reader_kind(name: str) -> str:
    """`format` or `format:role`: equal for two names when the same bytes give the same document."""
    path = PurePosixPath(name.lower().replace("\\", "/"))
    form = _FORMATS.get(path.suffix) or ("text" if path.name in _PROSE_NAMES else "code")
    if form not in _WITH_FIELDS or _DATA_FOLDERS.intersection(path.parts):
        return form
    if form == "yaml" and _COMPOSE.fullmatch(path.stem):
        return "yaml:compose"
    return MANIFESTS.get(path.name) or (f"{form}:config" if _is_config(path) else form)


def _is_config(path: PurePosixPath) -> bool:
    """JSON and YAML hold data as often as settings, so their names must say which."""
    if _DATA.search(path.stem) or path.suffix == ".geojson":
        return False
    if path.suffix in (".toml", ".ini", ".cfg") or path.parent.name in _CONFIG_FOLDERS:
        return True
    return _CONFIG.search(path.stem.replace("_", "-")) is not None
