"""What is left out by its name alone. Each function gives the reason, or None."""

import re
from pathlib import PurePath

from dume.intake.readers.unread import why_never_text

MAX_FILE_BYTES = 25 << 20
TOO_LARGE = f"over the file size limit ({MAX_FILE_BYTES >> 20} MB)"
BUILT = "dependency or build folder"

_VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".bzr", ".jj"})
_CREDENTIAL_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure", ".password-store"})
_BUILT_FOLDERS = """
node_modules bower_components jspm_packages site-packages __pycache__ __pypackages__ .venv .tox
.nox .eggs .mypy_cache .pytest_cache .ruff_cache .hypothesis .ipynb_checkpoints .gradle .next .nuxt
.svelte-kit .turbo .parcel-cache .yarn .pnpm-store .dart_tool .terraform .cache .build htmlcov
"""
_ALWAYS_BUILT = frozenset(_BUILT_FOLDERS.split())
_USUALLY_BUILT = frozenset({"build", "dist", "target", "vendor", "venv", "obj", "pods", "_build"})
_CREDENTIAL_FILE = re.compile(
    r"""
    \.env(?!.*\.(example|sample|template|dist)$)([._-].*)? | \.envrc | .+\.env
    | id_(rsa|dsa|ecdsa|ed25519)(_[^.]*)?
    | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfstate\.backup|tfvars)
    | [._]netrc | \.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|vault-token)
    | \.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|cfg))? | kubeconfig
    | (client[_-]secret|service[_-]?account).*\.json
    """,
    re.VERBOSE | re.DOTALL,
)
# They hold what was private, forgotten, or said only to a local model.
_CHAT_LOGS = frozenset({".aider.chat.history.md", ".aider.input.history", ".aider.llm.history"})


def never_entered(name: str, parent: str) -> str | None:
    """No ignore file can bring these folders back."""
    name = name.lower()
    if name in _VERSION_CONTROL:
        return "version control data"
    if name in _CREDENTIAL_FOLDERS:
        return "credential folder"
    return "private (.agent/personal)" if (parent.lower(), name) == (".agent", "personal") else None


def never_entered_above(path: PurePath) -> str | None:
    """The same, for a path and every folder that leads to it."""
    reasons = (never_entered(each.name, each.parent.name) for each in (path, *path.parents))
    return next(filter(None, reasons), None)


def never_read(name: str, size: int) -> str | None:
    name = name.lower()
    if _CREDENTIAL_FILE.fullmatch(name):
        return "credential file"
    if name in _CHAT_LOGS:
        return "a client's log of chats"
    if reason := why_never_text(name):
        return reason
    return TOO_LARGE if size > MAX_FILE_BYTES else None


def is_built(name: str, *, is_package: bool) -> bool:
    """`build` or `venv` may also be the name of a Python package, which is source."""
    name = name.lower()
    if name in _USUALLY_BUILT:
        return not is_package
    return name in _ALWAYS_BUILT or name.endswith((".egg-info", ".dist-info"))
