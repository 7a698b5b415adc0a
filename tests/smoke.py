"""Each door of a plain install, once: `python -m tests.smoke`. CI runs it on the newest Python."""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support import caps, chat
from tests.support.cli import Cli
from tests.support.gateway import Gateway, wait_until
from tests.support.mcp import over_http
from tests.support.upstream import Upstream


def use(gateway, upstream):
    entity = gateway.entity("default")
    entity.chat("dume: set db=postgres").raise_for_status()
    with entity.stream("Which database?") as reply:
        assert reply.read().endswith(chat.DONE)
    assert "DB=postgres" in upstream.last.prompt
    wait_until(lambda: len(entity.get("/api/requests")["requests"]) == 2, timeout=60)

    project = gateway.folder / "shop"
    project.mkdir()
    (project / "till.py").write_text('def refund():\n    """Pays a customer back."""\n')
    ingest = Cli(gateway.home).process("ingest", str(project), "--entity", "default")
    assert ingest.status == 0, ingest
    assert "refund" in entity.post("/api/recall", json={"query": "customer"}).text
    assert "till.py" in str(entity.get("/api/code/map"))

    with over_http(gateway) as agent:
        assert agent.state() == {"DB": "postgres"}
    assert "Traceback" not in gateway.logs, gateway.logs


def main():
    with (
        caps.capped(seconds=240),
        tempfile.TemporaryDirectory() as folder,
        Upstream() as upstream,
        closing(Gateway(Path(folder), upstream.url)) as gateway,
    ):
        use(gateway.start(), upstream)
    print(f"Dume works on Python {sys.version.split()[0]} with SQLite {sqlite3.sqlite_version}.")


if __name__ == "__main__":
    main()
