"""Which of a client's headers are credentials, and whose they are."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from dume.access.keys import is_dume_key
from dume.settings import LOOPBACK_NAMES

OPENAI_API = "https://api.openai.com/v1"
CHATGPT_API = "https://chatgpt.com/backend-api/codex"

_CHATGPT_ACCOUNT = "chatgpt-account-id"
_ACCOUNTS = ("openai-organization", "openai-project", _CHATGPT_ACCOUNT)
CREDENTIAL_HEADERS = frozenset({"authorization", "x-api-key", "api-key", *_ACCOUNTS})
# Gateways and vendors have headers of their own, such as `cf-aig-authorization`.
SECRET_HEADER = re.compile(r"auth|token|secret|password|credential|(?<!idempotency-)key")

_VENDOR_OF_HOST = {
    "api.anthropic.com": "anthropic",
    "api.openai.com": "openai",
    "chatgpt.com": "openai",
    "api.groq.com": "groq",
    "openrouter.ai": "openrouter",
}
_VENDOR_OF_PREFIX = {
    "sk-ant-": "anthropic",
    "sk-proj-": "openai",
    "sk-svcacct-": "openai",
    "gsk_": "groq",
    "sk-or-": "openrouter",
}
_USUAL_PORTS = {"http": 80, "https": 443}


def clients_own(headers: Mapping[str, str], others_keys: frozenset[str]) -> dict[str, str]:
    own = {}
    for name in CREDENTIAL_HEADERS.intersection(headers):
        words = headers[name].split()
        is_own = others_keys.isdisjoint(words) and not any(map(is_dume_key, words))
        if is_own and words and headers[name].isascii():
            own[name] = headers[name]
    return own


def issuers(credentials: Mapping[str, str]) -> set[str]:
    """The vendors that these are seen to come from. Many a key shows none."""
    words = [word for value in credentials.values() for word in value.split()]
    found = {
        vendor
        for prefix, vendor in _VENDOR_OF_PREFIX.items()
        if any(word.startswith(prefix) for word in words)
    }
    if _CHATGPT_ACCOUNT in credentials:
        found.add("openai")
    return found


def vendor_at(url: str) -> str | None:
    return _VENDOR_OF_HOST.get(urlsplit(url).hostname or "")


def for_login(provider: str, headers: Mapping[str, str]) -> str:
    """OpenAI serves a ChatGPT login elsewhere, and a user may change logins while a client runs."""
    if provider == OPENAI_API and _CHATGPT_ACCOUNT in headers:
        return CHATGPT_API
    return provider


def is_same_server(url: str, other: str) -> bool:
    return _server(url) == _server(other)


def _server(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    host = "localhost" if parts.hostname in LOOPBACK_NAMES else parts.hostname
    return parts.scheme, host, parts.port or _USUAL_PORTS.get(parts.scheme)
