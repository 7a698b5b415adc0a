"""What a client's module has to work with, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx

from dume.access.runs import RunRoute, digest, read_route, save_route
from dume.core.errors import InvalidError
from dume.gateway.upstream.credentials import is_same_server
from dume.surfaces.run.belongings import Belongings

_LIST_SECONDS = 15


@dataclass
class Launch:
    arguments: list[str]
    variables: dict[str, str] = field(default_factory=dict)  # over those that it would have had
    share_settings: Callable[[], None] | None = None  # is called while it runs, and at its end


@dataclass
class Run:
    program: str
    arguments: list[str]
    environment: Mapping[str, str]
    folder: Path
    belongings: Belongings
    server_url: str
    usual_url: str  # where the settings put the server, which may be running elsewhere
    upstreams: Mapping[str, str]  # those that the user has set
    has_keys: bool
    providers: list[str | None] = field(default_factory=list)  # that have a route
    notes: list[str] = field(default_factory=list)

    def route(
        self, provider: str | None, *, proof: str | None = None, behind_dume: str | None = None
    ) -> str:
        """The base URL that stands in for the provider's. None leaves the choice to Dume.

        `behind_dume` is the provider, if the client's is Dume itself and no upstream is set.
        """
        entity = None
        if provider is not None:
            provider = _checked(provider)
            if self.is_dume(provider):
                provider, entity = self._behind(urlsplit(provider).path)
        if provider is None and behind_dume and not self.upstreams:
            provider = _checked(behind_dume)
        self.providers.append(provider)
        return self._address(RunRoute(provider, str(self.folder), entity, proof and digest(proof)))

    def _address(self, route: RunRoute) -> str:
        name = save_route(self.belongings.home, self.belongings.run_id, route)
        return f"{self.server_url}/r/{name}"

    def is_dume(self, url: str) -> bool:
        own_urls = (self.server_url, self.usual_url)
        return is_routable(url) and any(is_same_server(url, own) for own in own_urls)

    def _behind(self, path: str) -> tuple[str | None, str | None]:
        """The provider and the entity of a path on Dume, which may be that of an outer run."""
        kind, _, rest = path.removeprefix("/").partition("/")
        name = rest.partition("/")[0]
        if kind == "r":
            outer = read_route(self.belongings.home, name)
            return outer.provider, outer.entity
        if kind == "e":
            return None, unquote(name)
        return None, None

    def first_model(self) -> str | None:
        """Of the upstreams that the user has set, for a client that has chosen none."""
        if not self.upstreams:
            return None
        url = self._address(RunRoute(None, str(self.folder))) + "/models"
        with suppress(httpx.HTTPError, ValueError, LookupError, TypeError):
            listed = httpx.get(url, trust_env=False, timeout=_LIST_SECONDS).json()["data"]
            for model in (str(each["id"]) for each in listed):
                if "embed" not in model.lower():
                    self.notes.append(f"The client has no model of its own, so it gets {model}.")
                    return model
        return None

    def without_model(self) -> Launch:
        """The client offers to set one up, and must save it in the user's own settings."""
        if self.upstreams:
            raise InvalidError(
                "The client has no model yet, and the upstream lists none. "
                "Choose one in the client's settings; `dume connect` prints some."
            )
        self.notes.append("The client has no model yet, so this run has no memory. The next will.")
        return Launch(self.arguments)

    def note_direct(self, names: Sequence[str]) -> None:
        if names:
            listed = ", ".join(sorted(set(names)))
            self.notes.append(f"Dume cannot carry {listed}, which would be used without memory.")


def not_carried(provider: str, advice: str = "") -> InvalidError:
    usual = "Choose one that speaks OpenAI's or Anthropic's API, and give it its base URL."
    message = f"Dume cannot carry the client's provider {provider}. {advice or usual}"
    return InvalidError(message, code="provider_not_carried")


def is_routable(url: str) -> bool:
    """A URL with a password or a query may hold a key, and routes are written to disk."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        is_plain = parts.username is None and not (parts.query or parts.fragment)
        is_web = parts.scheme in ("http", "https") and parts.port != 0
        return is_plain and is_web and bool(parts.hostname) and url.strip().isprintable()
    return False


def _checked(url: str) -> str:
    if not is_routable(url):
        raise InvalidError(
            "The client's base URL should be one such as https://api.example.com/v1, "
            "with no password or query in it."
        )
    return url.strip().rstrip("/")
