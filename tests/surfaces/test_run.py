"""`dume run` as a process, with a stand-in for the client. tests/live runs the real ones."""

import json
import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import pytest

from dume.surfaces.server.daemon import find_server
from tests.support import chat, forks
from tests.support.cli import Cli
from tests.support.folders import repository
from tests.support.gateway import wait_until
from tests.support.upstream import Upstream

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs terminals and signals")

STAND_IN = Path(__file__).parents[1] / "support" / "stand_in.py"
COMMAND = [sys.executable, "-m", "dume", "run", "claude-code", "--"]
# As a shell gives a command its terminal.
ON_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


class Desk:
    """A user's folders, with `claude` and `cline` on PATH."""

    def __init__(self, folder, provider_url):
        self.folder, self.cli = folder, Cli(folder / "dume")
        self.project = repository(folder / "shop")
        for name in ("bin", "tmp", "user"):
            (folder / name).mkdir()
        for program in (folder / "bin/claude", folder / "bin/cline"):
            program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{STAND_IN}" "$@"\n')
            program.chmod(0o755)
        self.env = self.cli.env | {
            "PATH": str(folder / "bin"),
            "HOME": str(folder / "user"),
            "TMPDIR": str(folder / "tmp"),
            "DUME_PORT": "0",
            "ANTHROPIC_BASE_URL": provider_url.removesuffix("/v1"),
        }


def pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading), os.fdopen(writing, "w", buffering=1)


class Started:
    def __init__(self, desk, *arguments, client="claude-code", **env):
        stdin, self._input = pipe()
        self._output, stdout = pipe()
        self._errors, stderr = pipe()
        with stdin, stdout, stderr:
            self.process = forks.start(
                ["run", client, "--", *arguments],
                cwd=desk.project,
                env=forks.with_python_variables(desk.env | env),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
            )
        self.given = self.heard()

    def heard(self):
        return json.loads(self._output.readline() or pytest.fail(self.told()))

    def told(self):
        return self._errors.read()

    def end(self, line="exit 0"):
        self._input.write(line + "\n")
        return self.process.wait(20)

    def close(self):
        self._input.close()
        self.process.wait(20)
        self._output.close()
        self._errors.close()

    def chat(self, words):
        url = self.given["env"]["ANTHROPIC_BASE_URL"] + "/chat/completions"
        return httpx.post(url, json=chat.body(chat.user(words)), trust_env=False, verify=False)


@pytest.fixture(scope="module")
def desk(tmp_path_factory, shared_upstream):
    desk = Desk(tmp_path_factory.mktemp("desk"), shared_upstream.url)
    yield desk
    desk.cli.ok("stop")


@pytest.fixture
def start(desk):
    with ExitStack() as stack:

        def start(*arguments, **env):
            return stack.enter_context(closing(Started(desk, *arguments, **env)))

        yield start


def test_it_starts_the_server_and_again_for_other_upstreams_unless_it_is_in_use(desk, start):
    with Upstream() as once_set:
        first = start(DUME_UPSTREAM_BASE_URL=once_set.url)
        assert first.chat("Hello").is_success
        changed = Cli(desk.cli.home, **desk.env, DUME_UPSTREAM_BASE_URL=f"{once_set.url}/other")
        refused = changed("run", "claude")
        assert refused.status == 1 and "End the other `dume run`" in refused.err
        first.end()

        assert start().chat("Hello").is_success
        assert len(once_set.calls) == 1


def test_it_passes_on_arguments_signals_and_status(desk, start, upstream):
    client = start("-p", "--json", "two words", NO_PROXY="example.com")
    assert client.given["arguments"] == ["-p", "--json", "two words"]
    assert client.given["env"]["no_proxy"] == "example.com,127.0.0.1"
    assert str(desk.project) in desk.cli.ok("projects", "list")

    assert client.chat("dume: set DB=postgres").is_success
    assert client.chat("Which database?").is_success
    assert "DB=postgres" in upstream.last.prompt
    assert "postgres" in desk.cli.ok("get", "db", "--entity", desk.project)

    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        client.process.send_signal(each)
        assert client.heard() == each.name
    assert client.end("exit 7") == 7
    assert client.chat("Still there?").json()["error"]["code"] == "unknown_run"


def test_temporary_settings_are_private_and_go_even_after_a_kill(desk, start):
    own = desk.folder / "user/mine.json"
    own.write_text('{"env": {"ANTHROPIC_AUTH_TOKEN": "made-up-secret"}}')
    killed = start("--settings", str(own))
    first = Path(killed.given["arguments"][1])
    assert "made-up-secret" in first.read_text() and first.is_relative_to(desk.folder / "tmp")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (first, first.parent)] == [0o600, 0o700]

    other = start()
    assert first.exists(), "a run that lives was cleared away"
    assert other.end("raise SIGKILL") == 128 + signal.SIGKILL
    os.killpg(killed.process.pid, signal.SIGKILL)
    killed.process.wait()
    assert start().end() == 0
    assert list((desk.folder / "tmp").iterdir()) == []
    assert list((desk.cli.home / "runs").iterdir()) == []


def test_the_client_has_the_terminal_and_hears_each_key_once(desk):
    keyboard, terminal = os.openpty()
    os.set_blocking(keyboard, False)
    screen = bytearray()

    def shows(text):
        with suppress(BlockingIOError):
            screen.extend(os.read(keyboard, 1 << 16))
        return text in screen

    command = [sys.executable, "-S", "-c", ON_TERMINAL, *COMMAND]
    with subprocess.Popen(command, cwd=desk.project, env=desk.env, stdin=terminal) as process:
        try:
            wait_until(lambda: shows(b'"terminal": true'), timeout=60)
            os.write(keyboard, b"\x03")
            wait_until(lambda: shows(b'"SIGINT"'))

            # Some clients read Ctrl-Z as a key, and stop themselves.
            os.write(keyboard, b"raise SIGSTOP\n")
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            process.send_signal(signal.SIGCONT)
            wait_until(lambda: shows(b'"raise"'))
            os.write(keyboard, b"exit 3\n")
            assert process.wait(20) == 3
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert screen.count(b'"SIGINT"') == 1


def test_clines_renewed_login_is_saved_while_it_runs_and_a_failure_keeps_its_status(desk, start):
    own = desk.folder / "user/providers.json"
    settings = {"auth": {"refreshToken": "first"}}
    own.write_text(json.dumps({"providers": {"openai-codex": {"settings": settings}}}))
    client = start("-P", "openai-codex", client="cline", CLINE_PROVIDER_SETTINGS_PATH=str(own))
    copy = Path(client.given["env"]["CLINE_PROVIDER_SETTINGS_PATH"])

    copy.write_text(copy.read_text().replace("first", "second"))
    wait_until(lambda: "second" in own.read_text())
    copy.write_text('{"providers": {"openai-codex"')

    assert client.end("exit 4") == 4 and "log in again" in client.told()
    assert "second" in own.read_text()


def test_a_server_that_the_user_started_is_not_stopped_for_other_upstreams(desk, gateway):
    env = desk.env | {"DUME_HOME": str(gateway.home), "DUME_UPSTREAM_BASE_URL": gateway.url}
    refused = Cli(gateway.home, **env, DUME_ENTITY_FROM_WORKING_DIRECTORY="false")("run", "claude")
    assert refused.status == 1 and "Run `dume stop`," in refused.err
    assert gateway.process.poll() is None


def kill_server(home):
    dead = find_server(home)
    os.kill(dead.pid, signal.SIGKILL)
    wait_until(lambda: find_server(home) != dead)
    return dead


def test_a_server_that_dies_comes_back_at_its_address_and_a_stopped_one_does_not(desk, start):
    home = desk.cli.home
    client = start()
    assert client.chat("dume: set PET=otter").is_success
    dead = kill_server(home)
    wait_until(lambda: getattr(find_server(home), "url", None) == dead.url)
    assert client.chat("Still there?").is_success

    desk.cli.ok("stop")
    time.sleep(1.5)
    assert client.end("exit 7") == 7
    assert find_server(home) is None
    assert "The server died, and was started again." in client.told()


def test_a_server_with_upstreams_that_the_run_lacks_is_not_replaced(desk, start):
    with Upstream() as local:
        first = start(DUME_UPSTREAM_BASE_URL=local.url)
        second = start()
        first.end()
        kill_server(desk.cli.home)
        time.sleep(1.5)
        second.end()
        assert find_server(desk.cli.home) is None


def test_a_server_that_cannot_start_says_why(desk, tmp_path):
    (tmp_path / "dume.toml").write_text("[upstreams.lab]\n")
    refused = Cli(tmp_path, **desk.env | {"DUME_HOME": str(tmp_path)})("run", "claude-code")
    assert refused.status == 1 and "upstreams.lab needs a base_url" in refused.err


@pytest.mark.parametrize(
    ("client", "advice"),
    [
        ("claude-code", "npm install -g @anthropic-ai/claude-code"),
        ("Codex", "npm install -g @openai/codex"),
        ("opencode", "npm install -g opencode-ai"),
        ("cline", "npm install -g cline"),
        ("cn", "npm install -g @continuedev/cli"),
        ("aider", "pipx install aider-chat"),
        ("emacs", "Choose from: claude-code, codex"),
    ],
)
def test_a_missing_client_gets_its_install_command_and_starts_nothing(client, advice, tmp_path):
    refused = Cli(tmp_path / "home", PATH=str(tmp_path))("run", client)
    assert refused.status == 1 and advice in refused.err
    assert not (tmp_path / "home").exists()
