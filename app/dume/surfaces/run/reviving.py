"""Starts the server again if it dies under a client, which has its address and can take no other.

Only a server that `dume run` started is replaced. A service has its manager, and any other server
may have had settings, such as a local upstream, that this process does not know.
"""

from pathlib import Path
from urllib.parse import urlsplit

from dume.core.errors import DumeError
from dume.settings import Settings
from dume.surfaces.server.at_login import RECORD_NAME
from dume.surfaces.server.daemon import Running, find_server, upstreams_set_in, was_stopped
from dume.surfaces.server.detached import started_server


class Reviver:
    def __init__(self, settings: Settings, config: Path | None, server: Running) -> None:
        self._settings = settings
        self._config = config
        self._url = server.url or ""
        self._last_seen: Running | None = server
        self.note = ""  # for when the client has given the terminal back

    def check(self) -> None:
        """One try for each death, since a server that cannot start would fail the same again."""
        home = self._settings.home
        try:
            if found := find_server(home):
                if found.url:
                    self._last_seen = found
                return
            ended = self._last_seen
            self._last_seen = None
            if ended and self._can_replace(ended) and not was_stopped(home):
                port = urlsplit(self._url).port
                self._last_seen = started_server(home, self._config, is_for_runs=True, port=port)
                self.note = f"The server died, and was started again. See {home / 'server.log'}."
        except (DumeError, OSError) as error:
            self.note = f"The server could not be kept running. {error}"

    def _can_replace(self, server: Running) -> bool:
        has_service = (self._settings.home / RECORD_NAME).exists()  # whose settings it would take
        is_alike = has_service or server.upstreams == upstreams_set_in(self._settings)
        return server.is_for_runs and server.url == self._url and is_alike
