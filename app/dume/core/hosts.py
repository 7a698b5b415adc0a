"""Whether a URL and a model lead to a machine of the user's own."""

import re
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

_LOCAL_ENDINGS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
_PROXY_PORT = 4000  # LiteLLM's; at any other, a vendor's name may be only a local model's alias
_CLOUD_ENDINGS = (":cloud", "-cloud")  # Ollama passes their prompts on to its own servers
_LONGEST_NAME = 200
_HOSTED = re.compile(
    r"""
    (?:openrouter|azure|azure_ai|bedrock|vertex_ai|gemini|groq|together_ai|fireworks_ai|xai)/
    | (?:.*/)? (?:(?:[a-z]+\.)?anthropic\.)?
      (?: claude-(?:\d|opus|sonnet|haiku) | (?:chat)?gpt-[3-9] | o[134](?:-mini|-pro|-\d|$)
        | codex-mini | gemini-(?:\d|pro|flash|embedding) | grok-(?:[3-9]|code)
        | text-embedding-(?:3|ada) )
    """,
    re.VERBOSE | re.IGNORECASE,
)


def runs_privately(url: str, model: str) -> bool:
    return _runs_privately(url, model[-_LONGEST_NAME:])


def is_hosted(model: str) -> bool:
    """By its name, only a provider serves it."""
    return model.endswith(_CLOUD_ENDINGS) or _HOSTED.match(model[-_LONGEST_NAME:]) is not None


@lru_cache(maxsize=256)
def _runs_privately(url: str, model: str) -> bool:
    """A private address that serves a hosted model is only a proxy."""
    if not is_private_url(url) or model.endswith(_CLOUD_ENDINGS):
        return False
    return not (urlsplit(url).port == _PROXY_PORT and is_hosted(model))


def is_private_url(url: str) -> bool:
    """By its spelling alone. A name without dots is a container's, or a neighbour's."""
    host = (urlsplit(url).hostname or "").removesuffix(".")
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_ENDINGS)
