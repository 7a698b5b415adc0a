"""The real `dume` command on a temporary home, in this process unless a test needs its own."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

from typer.testing import CliRunner

from dume.surfaces.cli.main import run
from tests.support.gateway import SETTING_PREFIXES

CLIENTS_VARIABLES = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OPENAI_API_BASE")
CLIENTS_VARIABLES += ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "CONTINUE_GLOBAL_DIR")
CLIENTS_VARIABLES += ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_PROVIDER_SETTINGS_PATH")
CLIENTS_VARIABLES += ("CLINE_MCP_SETTINGS_PATH", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR")
CLIENTS_VARIABLES += ("AIDER_OPENAI_API_BASE",)


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Cli:
    def __init__(self, home, **env):
        self.home = home
        self.env = {"DUME_HOME": str(home), "DUME_EMBEDDER": "off", **env}

    def __call__(self, *arguments, stdin=None, terminal=False):
        cleared = {name: None for name in os.environ if name.startswith(SETTING_PREFIXES)}
        if arguments[:1] in (("doctor",), ("connect",)):
            cleared |= dict.fromkeys(CLIENTS_VARIABLES)
        if arguments[:1] == ("doctor",):  # which would probe the servers of whoever runs the tests
            cleared |= dict.fromkeys(("HOME", "USERPROFILE"), str(self.home.parent))
        with CliRunner().isolation(stdin, cleared | self.env) as (out, err, _):
            sys.stdout.isatty = lambda: terminal
            status = run([str(each) for each in arguments])
            sys.stdout.flush()
            sys.stderr.flush()
            return Result(status, _text(out), _text(err))

    def ok(self, *arguments, **options):
        result = self(*arguments, **options)
        assert result.status == 0, result
        return result.out

    def json(self, *arguments, **options):
        return json.loads(self.ok(*arguments, "--json", **options))

    def error(self, *arguments, **options):
        """The `code` and `message` of a command that must fail and print no result."""
        result = self(*arguments, "--json", **options)
        assert result.status != 0 and result.out == "", result
        return json.loads(result.err)["error"]

    def process(self, *arguments, python=(), **env):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(SETTING_PREFIXES)}
        done = subprocess.run(
            [sys.executable, *python, "-m", "dume", *arguments],
            env=inherited | self.env | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        return Result(done.returncode, done.stdout, done.stderr)


def _text(stream):
    return stream.getvalue().decode().replace(os.linesep, "\n")
