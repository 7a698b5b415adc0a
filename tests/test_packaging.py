"""Each way of installing Dume serves from outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import venv
from contextlib import contextmanager, suppress
from importlib.metadata import distribution
from itertools import chain
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bench.common import free_port, wait_until
from tests.support.upstream import Upstream

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="sh is not installed")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def needed(requirements, extras=()):
    """The names of these distributions and of all that they need on this platform."""
    for wanted in map(Requirement, requirements):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": e}) for e in ["", *extras]):
            yield canonicalize_name(wanted.name)
            yield from needed(distribution(wanted.name).requires or [], wanted.extras)


def without_settings():
    prefixes = ("DUME_", "UPSTREAM_", "DEFAULT_ENTITY_ID", "COMPOSE_", "PYTHON")
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


def lending(lent, requirements):
    """Lends pip and the declared dependencies alone: no download, and no undeclared import."""
    for package in map(distribution, {"pip", *needed(requirements)}):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (lent / top).symlink_to(package.locate_file(top))
    return {**without_settings(), "PYTHONPATH": str(lent)}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return lending(tmp_path_factory.mktemp("lent"), PROJECT["dependencies"])


@pytest.fixture
def checkout(tmp_path):
    """What a clone would hold if the work tree were committed."""
    names = run(program("git"), "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "checkout" / name)
    return tmp_path / "checkout"


@pytest.fixture
def upstream():
    """Answers the check at start-up, which would otherwise go to a real Ollama."""
    with Upstream() as server:
        yield server.url


@pytest.fixture
def port():
    return str(free_port())


@contextmanager
def serving(command, port, **options):
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30)
    with client, subprocess.Popen(command, **options) as server:
        try:
            wait_until(lambda: is_ready(client, server), timeout=60)
            yield client
        finally:
            server.terminate()


def is_ready(client, server):
    assert server.poll() is None, "it exited"
    with suppress(httpx.TransportError):
        return client.get("/ready").is_success
    return False


def assert_remembers(client):
    for words in ("dume: set DB=postgres", "Which database?"):
        chat = {"model": "dume-echo", "messages": [{"role": "user", "content": words}]}
        reply = client.post("/v1/chat/completions", json=chat).raise_for_status()
    assert "DB=postgres" in reply.json()["choices"][0]["message"]["content"]
    assert "listen" in client.get("/inspector/connection.js").raise_for_status().text


def as_wheel(checkout, dist):
    """Built from the source archive, so this checks what both of them hold."""
    run(sys.executable, "-m", "build", "--outdir", dist, checkout)
    return next(dist.glob("*.whl"))


def as_git_url(checkout, dist):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in ("init", "add .", "commit --no-gpg-sign --no-verify -m Snapshot"):
        run(*git, *step.split())
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_install_serves_without_the_checkout(
    package, checkout, environment, upstream, port, tmp_path
):
    venv.create(tmp_path / "venv", symlinks=True)
    source, programs = package(checkout, tmp_path / "dist"), tmp_path / "venv/bin"
    run(programs / "python", "-m", "pip", "install", source, env=environment)
    shutil.rmtree(checkout)
    command = [programs / "dume", "serve", "--port", port, "--upstream", upstream]
    env = {**environment, "DUME_HOME": str(tmp_path / "home")}
    with serving(command, port, env=env, cwd=tmp_path) as client:
        assert_remembers(client)


class Image:
    """Replays the Dockerfile with a folder as `/` and a free port as 8095."""

    def __init__(self, context, root, base_env, port):
        self.context, self.root, self.base_env, self.stage = context, root, base_env, None
        text = (context / "Dockerfile").read_text().replace("8095", port)
        text = re.sub(r"(?m)^#.*|\\\n", "", text)
        text = re.sub(r"(?<=[ =])/(?=\w)", f"{root.as_posix()}/", text)
        for line in filter(None, text.splitlines()):
            instruction, argument = line.split(maxsplit=1)
            if instruction in ("USER", "VOLUME", "EXPOSE", "HEALTHCHECK", "CMD"):
                self.config[instruction] = argument
            else:
                getattr(self, f"do_{instruction.lower()}")(argument)

    def do_from(self, argument):
        if self.stage:  # moved away, so that the next stage has only what it copies
            self.root.rename(self.root.with_name(self.stage))
        self.root.mkdir()
        self.stage, self.cwd = argument.split()[-1], self.root
        self.env, self.config = dict(self.base_env), {}

    def do_workdir(self, argument):
        self.cwd /= argument
        self.cwd.mkdir(parents=True)

    def do_env(self, argument):
        for pair in shlex.split(argument):
            name, value = pair.split("=", 1)
            self.env[name] = value.replace("$PATH", self.env["PATH"])

    def do_run(self, argument):
        run("sh", "-c", argument, cwd=self.cwd, env=self.env)

    def do_copy(self, argument):
        flags = dict(re.findall(r"--(\w+)=(\S+)", argument))
        *sources, target = argument.split()[len(flags) :]
        for name in sources:
            source = self.source(name, flags.get("from"))
            if source.is_dir():
                shutil.copytree(source, self.cwd / target, symlinks=True)
            else:
                shutil.copy(source, self.cwd / target)

    def source(self, name, stage):
        if stage:
            return self.root.with_name(stage) / Path(name).relative_to(self.root)
        assert f"!{name}" in (self.context / ".dockerignore").read_text().split()
        return self.context / name


@pytest.mark.capped(seconds=240)
def test_the_dockerfile_steps_make_a_healthy_gateway(
    checkout, upstream, port, tmp_path, tmp_path_factory
):
    assert '".[postgres]"' in (checkout / "Dockerfile").read_text()
    wanted = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["postgres"]
    environment = lending(tmp_path_factory.mktemp("lent"), wanted)
    path = os.pathsep.join([str(tmp_path / "base/bin"), os.defpath])
    venv.create(tmp_path / "base", symlinks=True)
    chown = tmp_path / "base/bin/chown"  # the real one needs root
    chown.write_text(f'#!/bin/sh\necho "$@" >{shlex.quote(str(tmp_path / "owners"))}\n')
    chown.chmod(0o755)
    image = Image(checkout, tmp_path / "root", {**environment, "PATH": path}, port)
    shutil.rmtree(checkout)
    user, volume = image.config["USER"], image.config["VOLUME"]
    assert user.split(":")[0] not in ("0", "root")
    assert (tmp_path / "owners").read_text().split() == [user, volume]
    assert Path(volume).stat().st_mode & 0o777 == 0o700
    assert image.config["EXPOSE"] == port

    env = {**image.env, "DUME_ALLOW_NO_AUTH": "true", "DUME_UPSTREAM_BASE_URL": upstream}
    health = json.loads(image.config["HEALTHCHECK"].partition(" CMD ")[2])
    with serving(json.loads(image.config["CMD"]), port, env=env, cwd=image.cwd) as client:
        run(*health, env=env)
        assert client.get("/api/stats", headers={"x-dume-caller": "203.0.113.9"}).status_code == 401
        assert_remembers(client)
    assert subprocess.run(health, env=env, capture_output=True).returncode == 1
    assert any(Path(volume).iterdir())


def compose_services(*flags):
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(command[0]) or subprocess.run([*command, "version"]).returncode:
        pytest.skip("docker-compose is not installed")
    flags = ["--env-file", os.devnull, *flags, "config", "--format", "json"]
    return json.loads(run(*command, *flags, cwd=ROOT, env=without_settings()))["services"]


def assert_private_and_durable(gateway):
    assert [(p["host_ip"], p["published"], p["target"]) for p in gateway["ports"]] == [
        ("127.0.0.1", "8095", 8095)
    ]
    assert gateway["environment"]["DUME_ALLOW_NO_AUTH"] == "true"
    assert [(v["source"], v["target"]) for v in gateway["volumes"]] == [("data", "/data")]


def test_compose_starts_one_gateway_for_the_hosts_ollama():
    (gateway,) = compose_services().values()
    assert_private_and_durable(gateway)
    assert "//host.docker.internal:11434/" in gateway["environment"]["DUME_UPSTREAM_BASE_URL"]
    assert re.fullmatch("host.docker.internal[=:]host-gateway", gateway["extra_hosts"][0])


def test_the_ollama_profile_starts_one_gateway_for_its_own_ollama():
    services = compose_services("--profile", "ollama")
    assert "ports" not in services.pop("ollama")
    (gateway,) = services.values()
    assert_private_and_durable(gateway)
    assert gateway["environment"]["DUME_UPSTREAM_BASE_URL"] == "http://ollama:11434/v1"


def test_the_cluster_profile_publishes_only_a_balancer_before_two_nodes():
    services = compose_services("--profile", "cluster")
    balancer, database = services.pop("balancer"), services.pop("postgres")
    assert [(p["host_ip"], p["published"]) for p in balancer["ports"]] == [("127.0.0.1", "8095")]
    config = Path(balancer["volumes"][0]["source"]).read_text()
    assert re.findall(r"server (\S+):8095", config) == list(services) == ["dume-1", "dume-2"]
    assert len({node["volumes"][0]["source"] for node in services.values()}) == 2
    assert not any(each.get("ports") for each in (database, *services.values()))
    for settings in (node["environment"] for node in services.values()):
        assert settings["DUME_DATABASE_URL"] == "postgresql://dume@/dume?host=/run/postgresql"
        assert settings["DUME_LOG_FORMAT"] == "json"
    assert database["network_mode"] == "none"
    for each in (database, *services.values()):
        mounts = {volume["source"]: volume["target"] for volume in each["volumes"]}
        assert mounts["socket"] == "/run/postgresql"


def test_constraints_pin_every_direct_dependency_without_urls():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.partition(";")[0].split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pins.items()}
    assert all(re.fullmatch(r"[\w.]+", version) for version in pins.values())
    direct = map(
        Requirement, chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    )
    for wanted in (each for each in direct if each.name != PROJECT["name"]):
        version = pins.get(canonicalize_name(wanted.name))
        assert version and version in wanted.specifier, f"run scripts/pin for {wanted}"
