"""Settings: flags, then the environment, then the TOML file, then these defaults.

The text under each field is its row in docs/reference/settings.md.
"""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from dume.core.decoding import decode, unix_lines
from dume.core.errors import InvalidError, SettingsError
from dume.core.names import Entity

DEFAULT_HOME = Path("~/.dume")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

PromptMode = Literal["pinned", "live"]
HistoryMode = Literal["full", "window"]
Placement = Literal["system", "user"]
PresetName = Literal["ollama", "vllm", "llama.cpp", "groq", "openai", "anthropic", "openrouter"]


def _base_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_url = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:  # whose message may quote a password
        is_url = False
    if not is_url:
        raise ValueError("should be a URL such as http://localhost:11434/v1")
    if parts.username is not None:
        raise ValueError("should hold no credentials; give the upstream an API key instead")
    return parts._replace(path=parts.path.rstrip("/") or "/v1", fragment="").geturl()


def _entity_name(name: str) -> str:
    try:
        return Entity.named(name).name
    except InvalidError as error:
        raise ValueError(error.message) from None


def _also_bare(name: str) -> AliasChoices:
    """DUMEdb's users know these variables without the prefix."""
    return AliasChoices(f"dume_{name}", name)


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")  # pydantic would take true for 1
    return value


_NUMBER = BeforeValidator(_not_boolean)
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)

BaseUrl = Annotated[str, AfterValidator(_base_url)]
Duration = Annotated[float, Field(gt=0, allow_inf_nan=False), _NUMBER]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False), _NUMBER]
Count = Annotated[int, Field(gt=0), _NUMBER]


class UpstreamSettings(BaseModel):
    """One `[upstreams.NAME]` table. What it leaves out comes from its preset."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    models: list[str] = []
    """The models that it serves. Letter case counts, and `*` and `?` are wildcards."""
    preset: Annotated[PresetName | None, _ANY_CASE] = None
    """Supplies the URL and the key's variable. By default it is the table's name."""
    base_url: BaseUrl | None = None
    """The URL, up to and with `/v1`. By default it is the preset's."""
    api_key_env: str | None = None
    """The variable that holds the key. Set it whenever `base_url` is not the preset's provider."""
    credentials: Annotated[Literal["own", "client"], _ANY_CASE] = "own"
    """With `client`, it gets the client's key or login in place of its own key."""
    timeout: Duration | None = None
    """As `upstream_timeout`, which is its default."""
    context_tokens: Count | None = None
    """As `upstream_context_tokens`, for this upstream."""
    prompt: Annotated[PromptMode | None, _ANY_CASE] = None
    """As `upstream_prompt`, which is its default."""
    placement: Annotated[Placement | None, _ANY_CASE] = None
    """As `upstream_placement`, which is its default."""
    history: Annotated[HistoryMode | None, _ANY_CASE] = None
    """As `upstream_history`, which is its default."""
    hint: bool | None = None
    """As the setting `hint`, which is its default."""
    private: bool | None = None
    """As `upstream_private`, for this upstream."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="DUME_",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        validate_by_name=True,
    )

    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = DEFAULT_HOME
    """The folder for all data. In a file, a relative path starts at that file."""
    host: str = "127.0.0.1"
    """The address to serve on."""
    port: Annotated[int, Field(ge=0, le=65535), _NUMBER] = 8095
    """The port to serve on."""
    workers: Count = 1
    """How many server processes share the home."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    """How much is logged."""
    log_format: Annotated[Literal["text", "json"], _ANY_CASE] = "text"
    """`json` writes one object a line, with an access line for each request."""
    shutdown_seconds: Count = 30
    """How long a stopping server waits for the replies under way."""
    client_timeout: Duration = 30
    """The seconds for which a client may stall in a request. It may leave a reply unread four times
    as long."""

    database_url: SecretStr | None = None
    """The PostgreSQL database that several nodes share."""
    database_timeout: Duration = 3
    """The seconds of silence after which the database counts as down, or a writing node as
    paused."""

    upstream_base_url: BaseUrl = Field(
        "http://localhost:11434/v1", validation_alias=_also_bare("upstream_base_url")
    )
    """The default upstream. Its flag is `--upstream`."""
    upstream_api_key: SecretStr | None = Field(
        None, validation_alias=_also_bare("upstream_api_key")
    )
    """The default upstream's key. Without one, it gets the client's."""
    upstream_timeout: Duration = Field(600, validation_alias=_also_bare("upstream_timeout"))
    """The seconds for which an upstream may be silent. There is no total limit."""
    upstream_context_tokens: Count | None = None
    """The size of the model's context. Unless it is set, Dume asks an Ollama on port 11434. A
    longer prompt gets a fresh state block, since the upstream may drop old turns."""
    upstream_prompt: Annotated[PromptMode, _ANY_CASE] = "pinned"
    """`pinned` only appends to a conversation, so the prompt cache holds. `live` renders every turn
    afresh."""
    upstream_placement: Annotated[Placement, _ANY_CASE] = "system"
    """Whether the state block joins the first system or user message."""
    upstream_history: Annotated[HistoryMode, _ANY_CASE] = "full"
    """`window` turns window mode on."""
    upstream_private: bool | None = None
    """Whether the default upstream is private. Unset, its address and the model decide."""
    upstreams: dict[str, UpstreamSettings] = {}
    """More upstreams, each in a table `[upstreams.NAME]`."""

    default_entity_id: Annotated[str, AfterValidator(_entity_name)] = Field(
        "default", validation_alias=_also_bare("default_entity_id")
    )
    """The personal entity. A request uses it if it has no project and names no entity. If this
    names a project, `default` stays the personal entity."""
    entity_from_working_directory: bool = True
    """Whether each folder that an agent works in gets a project."""
    state_budget: Annotated[int, Field(ge=20)] = 350
    """Tokens for the state block and a written handoff."""
    rules_budget: Count = 300
    """Tokens for an entity's rules. A rule that does not fit is refused."""
    recall_budget: Annotated[int, Field(ge=0), _NUMBER] = 600
    """Tokens that automatic recall may add to a turn; 0 turns it off."""
    profile_budget: Annotated[int, Field(ge=0), _NUMBER] = 300
    """Tokens for the profile; 0 turns it off."""
    capture: bool = True
    """Whether conversations are stored, where `dume capture` has not chosen."""
    capture_days: Weight = 365
    """How long turns are kept; 0 is for good."""
    window_budget: Count = 2000
    """Tokens in window mode, beyond the instructions and the active turn."""
    window_entities: list[str] = []
    """Patterns for the entities that use window mode."""
    mcp_tools: Annotated[Literal["minimal", "default", "full"], _ANY_CASE] = "default"
    """Which list of tools MCP clients may use."""
    assistant_writes: Annotated[Literal["commit", "propose", "off"], _ANY_CASE] = "commit"
    """What becomes of a model's writes, by reply or by tool. `propose` holds them for your
    approval, and `off` refuses them."""
    hint: bool = False
    """Whether each prompt tells the model to save the facts that you state. Small models do so
    badly."""
    pins_max_megabytes: Count = 256
    """The size of the conversation cache."""
    pins_max_days: Duration = 7
    """How long the conversation cache keeps an entry."""
    telemetry_days: Duration = 30
    """How long each turn's counts and timings are kept."""
    history_days: Weight = 365
    """How long history and the judge's log of learning are kept; 0 is for good."""
    idempotency_days: Weight = 7
    """How long a used `Idempotency-Key` is remembered; 0 is for good."""

    embedder: Annotated[Literal["auto", "local", "upstream", "off"], _ANY_CASE] = "auto"
    """What makes vectors for search. `auto` is `upstream` if `embedding_base_url` is set, else
    `local` if the `semantic` extra is installed."""
    embedding_model: str | None = None
    """The local default is `Xenova/all-MiniLM-L6-v2`, and any model that fastembed lists will do. A
    change embeds everything again."""
    embedding_base_url: BaseUrl | None = None
    """The embedder's server; else the default upstream."""
    embedding_api_key: SecretStr | None = None
    """That server's key."""
    recall_salience_weight: Weight = 1
    """How much salience counts among nearly tied hits."""
    recall_recency_weight: Weight = 1
    """How much age counts among them."""
    recall_recurrence_weight: Weight = 1
    """How much repetition counts among them."""
    judge_model: str | None = None
    """A model that learns facts and reviews memories in the background."""
    judge_base_url: BaseUrl | None = None
    """The judge's server; else the default upstream."""
    judge_api_key: SecretStr | None = None
    """That server's key."""
    dream_hours: Weight = 24
    """The hours between dreams; 0 turns them off."""

    ingest_roots: list[Path] = []
    """Folders that every tenant's HTTP and MCP callers may ingest from."""
    code_graph: bool = True
    """Whether an ingest builds the code graph. If not, the next code query does."""
    allowed_hosts: list[str] = list(LOOPBACK_NAMES)
    """The `Host` headers to accept, beside loopback names and `host`. `"*"` accepts all."""
    allowed_origins: list[str] = []
    """The web pages that may call, beside the server's own. `"*"` accepts all."""
    allow_no_auth: bool = False
    """Whether to serve beyond loopback with no API keys."""
    no_auth_from: Annotated[Literal["anywhere", "subnet"], _ANY_CASE] = "anywhere"
    """With `subnet`, a caller from beyond the machine's own IPv4 subnets always needs a key."""
    key_requests_per_minute: Count | None = None
    """The rate of an API key that has no limit of its own."""
    key_storage_megabytes: Annotated[float, Field(gt=0, le=1e12), _NUMBER] | None = None
    """The storage of an API key that has no limit of its own."""


def load_settings(config: Path | None = None, **flags: object) -> Settings:
    """Flags that are None were not given."""
    given = {**_environment(), **{name: flag for name, flag in flags.items() if flag is not None}}
    named = config or os.environ.get("DUME_CONFIG")
    path = (
        Path(named) if named else Path(given.get("home", DEFAULT_HOME), "dume.toml")
    ).expanduser()
    from_file = _read_toml(path) if named or path.is_file() else {}
    if isinstance(home := from_file.get("home"), str):
        # Or `dume keys`, run from another folder, would guard another home than the server's.
        from_file["home"] = path.parent / Path(home).expanduser()
    try:
        return _validate({**from_file, **given})
    except ValidationError as error:
        problems = (_describe(problem, given, path) for problem in error.errors())
        raise SettingsError("\n".join(problems)) from None


def _validate(values: Mapping[str, Any]) -> Settings:
    # BaseSettings' own constructor would read the environment again, over the flags.
    settings = Settings.__new__(Settings)
    BaseModel.__init__(settings, **values)
    return settings


def _environment() -> dict[str, Any]:
    try:
        found = EnvSettingsSource(Settings)()
    except ValueError as error:
        raise SettingsError(f'{error}. A list is written as JSON: ["a", "b"].') from None
    return {name.removeprefix("dume_"): value for name, value in found.items()}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(unix_lines(decode(path.read_bytes()).text))
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read the settings in {path}: {error}") from None


def _describe(problem: Mapping[str, Any], given: Mapping[str, Any], path: Path) -> str:
    name = ".".join(map(str, problem["loc"]))
    top = problem["loc"][0]
    source = f"a flag or DUME_{top.upper()}" if top in given else str(path)
    cause = "there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"Setting {name} (from {source}): {cause.removeprefix('Value error, ')}."
