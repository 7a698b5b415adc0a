"""Runs schemathesis on the OpenAPI document of a furnished server, then checks the home."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.cli import Cli
from tests.support.furnished import furnish
from tests.support.gateway import Gateway
from tests.support.upstream import Upstream

CONFIG = Path(__file__).with_name("schemathesis.toml")
FLAGS = [
    "--exclude-path=/api/events",  # it never ends
    # A schema cannot say which keys, ids or dates are valid, so a 400 for one is no fault.
    "--exclude-checks=positive_data_acceptance",
    "--phases=coverage,fuzzing",
    "--request-timeout=20",
    "--continue-on-failure",
    "--no-shrink",
    "--no-color",
]


def main(seconds, folder):
    (root := folder / "root").mkdir()
    (root / "notes.md").write_text("# Notes\nThe walrus sleeps.\n")
    roots = {"DUME_INGEST_ROOTS": json.dumps([str(root)])}
    with Upstream() as upstream, closing(Gateway(folder, upstream.url, env=roots)) as gateway:
        Cli(gateway.start().home).ok("projects", "add", root, "--entity", "shop")
        furnish(gateway.http, {"x-entity-id": "shop"}, "narwhal")
        known = furnish(gateway.http, {}, "walrus") | {"directory_path": str(root)}
        known |= {"ids": [], "pack": "game_dev"}  # forgetting the ids would end their use
        env = {"KNOWN": json.dumps(known), "SCHEMATHESIS_HOOKS": "tests.fuzz.api_hooks"}
        program = Path(sys.executable).with_name("schemathesis")
        command = [program, f"--config-file={CONFIG}", "run", f"{gateway.url}/openapi.json"]
        command += [f"--max-time={seconds}", *FLAGS]
        env |= {"PYTHONPATH": str(Path.cwd())}
        status = subprocess.call(command, env=os.environ | env, cwd=folder)
        gateway.stop()
        print(Cli(gateway.home).ok("check"))
        assert "Traceback" not in gateway.logs, f"see {folder / 'gateway.log'}"
    return status


sys.exit(main(sys.argv[1], Path(sys.argv[2])))
