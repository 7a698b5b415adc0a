"""The upstreams that the operator has named, and which one serves a model.

A request chooses among them by model name alone, and each is sent no key but its own. What none of
them claims of a client that `dume run` started goes to that client's own provider.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import urlsplit

from dume.access.keys import is_dume_key
from dume.core.errors import SettingsError
from dume.core.hosts import runs_privately
from dume.core.redaction import redact
from dume.gateway.upstream.credentials import (
    CREDENTIAL_HEADERS,
    SECRET_HEADER,
    clients_own,
    is_same_server,
    issuers,
    vendor_at,
)
from dume.outbound.urls import shown
from dume.settings import HistoryMode, Placement, PromptMode, Settings, UpstreamSettings

OLLAMA_PORT = 11434
OLLAMA_CONTEXT_TOKENS = 4096
ANTHROPIC_VERSION = "2023-06-01"


class Preset(NamedTuple):
    base_url: str
    api_key_env: str
    needs_key: bool = True


PRESETS: Mapping[str, Preset] = {
    "ollama": Preset("http://localhost:11434/v1", "", needs_key=False),
    "vllm": Preset("http://localhost:8000/v1", "VLLM_API_KEY", needs_key=False),
    "llama.cpp": Preset("http://localhost:8080/v1", "LLAMA_API_KEY", needs_key=False),
    "groq": Preset("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "openai": Preset("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": Preset("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "openrouter": Preset("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
}


@dataclass(frozen=True, slots=True)
class Upstream:
    name: str
    base_url: str = field(repr=False)  # its query may hold a key: show `address`
    timeout: float
    context_tokens: int | None
    prompt: PromptMode
    placement: Placement
    api_key: str | None = field(default=None, repr=False)
    models: tuple[str, ...] = ()
    history: HistoryMode = "full"
    is_default: bool = False
    is_anthropic: bool = False
    others_keys: frozenset[str] = field(default=frozenset(), repr=False)
    hint: bool = False
    tells_context: bool = False  # it is Ollama, and no setting gives the context's size
    context_is_guessed: bool = False
    private: bool | None = None  # None leaves it to the address
    takes_client_keys: bool = False
    vendor: str | None = None  # if it is known, no other vendor's key is passed to it
    is_stranger: bool = False  # to the client, whose headers were written for another provider
    is_clients_own: bool = False  # no setting names it: `dume run` found it in the client's

    def is_private_for(self, model: str) -> bool:
        if self.private is not None:
            return self.private
        return runs_privately(self.base_url, model)

    @property
    def address(self) -> str:
        return shown(self.base_url)

    @property
    def known_context_tokens(self) -> int | None:
        return None if self.context_is_guessed else self.context_tokens

    def setting(self, name: str) -> str:
        """How the operator spells one of this upstream's settings."""
        if self.is_default:
            return f"DUME_UPSTREAM_{name.upper()}"
        return f"upstreams.{self.name}.{name}"

    def serves(self, model: str) -> bool:
        return any(fnmatchcase(model, pattern) for pattern in self.models)

    def as_stranger(self) -> "Upstream":
        return replace(self, takes_client_keys=False, is_stranger=True)

    def may_see(self, header: str) -> bool:
        """Of the client's headers. Those that `credentials` decides on are left to it."""
        if header in CREDENTIAL_HEADERS:
            return False
        return not (self.is_stranger and SECRET_HEADER.search(header))

    def credentials(self, path: str, client_headers: Mapping[str, str]) -> dict[str, str]:
        if self.api_key is None:
            return self._passed_on(client_headers)
        bearer = {"authorization": f"Bearer {self.api_key}"}
        if self.is_anthropic and path != "/chat/completions":
            version = client_headers.get("anthropic-version", ANTHROPIC_VERSION)
            return {"x-api-key": self.api_key, "anthropic-version": version}
        # Servers that imitate the Messages API differ in which of the two they read.
        return {**bearer, "x-api-key": self.api_key} if path.startswith("/messages") else bearer

    def _passed_on(self, client_headers: Mapping[str, str]) -> dict[str, str]:
        if not self.takes_client_keys:
            return {}
        own = clients_own(client_headers, self.others_keys)
        if self.vendor and issuers(own) - {self.vendor}:
            return {}
        return own

    def unreachable(self) -> str:
        if self.is_clients_own:
            return f"Cannot reach the client's own provider at {self.address}."
        url = urlsplit(self.base_url)
        advice = f"Start it, or point {self.setting('base_url')} at one that runs."
        if url.hostname == "host.docker.internal":
            advice += " On Linux, have the host's Ollama listen on Docker's bridge, usually with"
            advice += " OLLAMA_HOST=172.17.0.1."
        elif url.port == OLLAMA_PORT:
            advice += " `ollama serve` starts Ollama."
        return f"Cannot reach the upstream at {self.address}. {advice}"


class Upstreams:
    def __init__(self, settings: Settings, environment: Mapping[str, str] = os.environ) -> None:
        named = tuple(
            _named(name, table, settings, environment) for name, table in settings.upstreams.items()
        )
        _check_keys_apart(named, settings)
        self.default = _default(settings, named)
        if any(each.takes_client_keys for each in named):
            # A key that comes with any other model may be for one of those tables.
            self.default = self.default.as_stranger()
            named = tuple(each if each.takes_client_keys else each.as_stranger() for each in named)
        self.default_is_set = "upstream_base_url" in settings.model_fields_set
        self.named = tuple(_without_others_keys(each, (*named, self.default)) for each in named)
        self.all = (*self.named, self.default)

    def for_model(self, model: str) -> Upstream:
        return next((each for each in self.named if each.serves(model)), self.default)

    def for_client(self, model: str, provider: str) -> Upstream:
        """For a client whose credentials are for the provider at that base URL."""
        for each in self.named:
            if not each.serves(model):
                continue
            if not each.takes_client_keys:
                return _seen_from(provider, each)
            if _stands_in_for(provider, each):
                return each
        if self.default_is_set or is_same_server(provider, self.default.base_url):
            return _seen_from(provider, self.default)
        return self._at(provider)

    def _at(self, provider: str) -> Upstream:
        default, context = self.default, _usual_context(provider)
        return Upstream(
            provider,
            provider,
            default.timeout,
            context,
            default.prompt,
            default.placement,
            history=default.history,
            hint=default.hint,
            tells_context=bool(context),
            is_default=True,  # it has the `upstream_` settings
            takes_client_keys=True,
            is_clients_own=True,
        )


def _seen_from(provider: str, upstream: Upstream) -> Upstream:
    if is_same_server(provider, upstream.base_url):
        return replace(upstream, takes_client_keys=True, is_stranger=False, others_keys=frozenset())
    return upstream.as_stranger()


def _stands_in_for(provider: str, upstream: Upstream) -> bool:
    """Whether a table with `credentials = "client"` is that provider, or a gateway before it."""
    if is_same_server(provider, upstream.base_url):
        return True
    vendor = vendor_at(provider)
    if vendor is None or vendor_at(upstream.base_url):
        return False
    return upstream.vendor in (None, vendor)


def _without_others_keys(upstream: Upstream, upstreams: tuple[Upstream, ...]) -> Upstream:
    return replace(upstream, others_keys=_keys_not_for(upstream.base_url, upstreams))


def _keys_not_for(url: str, upstreams: tuple[Upstream, ...]) -> frozenset[str]:
    """An SDK sends the OPENAI_API_KEY of its shell, whichever model it asks for."""
    return frozenset(each.api_key for each in upstreams if each.api_key and each.base_url != url)


def _default(settings: Settings, named: tuple[Upstream, ...]) -> Upstream:
    url, key = settings.upstream_base_url, settings.upstream_api_key
    return Upstream(
        "default",
        url,
        settings.upstream_timeout,
        settings.upstream_context_tokens or _usual_context(url),
        settings.upstream_prompt,
        settings.upstream_placement,
        _usable(key.get_secret_value(), "DUME_UPSTREAM_API_KEY") if key else None,
        history=settings.upstream_history,
        hint=settings.hint,
        tells_context=bool(_usual_context(url) and not settings.upstream_context_tokens),
        is_default=True,
        private=settings.upstream_private,
        is_anthropic=url == PRESETS["anthropic"].base_url,
        others_keys=_keys_not_for(url, named),
        takes_client_keys=True,
        vendor=vendor_at(url),
    )


def _named(
    name: str, table: UpstreamSettings, settings: Settings, environment: Mapping[str, str]
) -> Upstream:
    preset_name = table.preset or name.lower()
    preset = PRESETS.get(preset_name, Preset("", "", needs_key=False))
    url, variable = table.base_url or preset.base_url, table.api_key_env or preset.api_key_env
    takes_client_keys = table.credentials == "client"
    if takes_client_keys and table.api_key_env:
        raise SettingsError(
            f"upstreams.{name} takes the client's credentials, so leave out its api_key_env."
        )
    key = None if takes_client_keys else _usable(environment.get(variable, ""), variable)
    if not url:
        raise SettingsError(f"upstreams.{name} needs a base_url or a preset: {', '.join(PRESETS)}.")
    if not table.models:
        raise SettingsError(f'upstreams.{name} needs models, such as ["gpt-*"].')
    if not (key or takes_client_keys) and (table.api_key_env or preset.needs_key):
        source = redact(variable).text  # the key itself may have been pasted there
        raise SettingsError(f"upstreams.{name} takes its key from {source}, which is not set.")
    if key and is_dume_key(key) and not table.api_key_env:
        raise SettingsError(
            f"upstreams.{name} takes its key from {variable}, which holds a key for Dume itself. "
            "Name another variable in api_key_env."
        )
    usual_context = OLLAMA_CONTEXT_TOKENS if preset_name == "ollama" else _usual_context(url)
    return Upstream(
        name,
        url,
        table.timeout or settings.upstream_timeout,
        table.context_tokens or usual_context,
        table.prompt or settings.upstream_prompt,
        table.placement or settings.upstream_placement,
        key,
        tuple(table.models),
        table.history or settings.upstream_history,
        hint=settings.hint if table.hint is None else table.hint,
        tells_context=bool(usual_context and not table.context_tokens),
        private=table.private,
        is_anthropic=preset_name == "anthropic" or url == PRESETS["anthropic"].base_url,
        takes_client_keys=takes_client_keys,
        vendor=vendor_at(url) or vendor_at(preset.base_url),
    )


def _usable(key: str, variable: str) -> str | None:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise SettingsError(f"{variable} holds a character that no API key has. Copy it again.")
    return key or None


def _check_keys_apart(named: tuple[Upstream, ...], settings: Settings) -> None:
    """A preset borrowed for another provider must not bring its own provider's key along."""
    for each in named:
        if each.api_key is None or settings.upstreams[each.name].api_key_env:
            continue
        for other in named:
            if other.api_key == each.api_key and other.base_url != each.base_url:
                raise SettingsError(
                    f"upstreams.{each.name} and upstreams.{other.name} would get the same key. "
                    "Give each an api_key_env."
                )


def _usual_context(url: str) -> int | None:
    return OLLAMA_CONTEXT_TOKENS if urlsplit(url).port == OLLAMA_PORT else None
