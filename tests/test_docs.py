"""Runs the manual's examples, and checks the names and links in its prose.

docs/contributing.md#the-manual gives the rules from a writer's side.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from dume.gateway.routes import find_route
from dume.gateway.upstream.config import PRESETS, Upstreams
from dume.settings import Settings, load_settings
from dume.surfaces.cli.main import create_app
from tests.support.apis import APIS
from tests.support.cli import Cli
from tests.support.gateway import Gateway

ROOT = Path(__file__).parents[1]
REFERENCE = sorted(ROOT.glob("docs/reference/*.md"))
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/**/*.md")) - set(REFERENCE))]
CONTENTS = ROOT / "docs" / "README.md"

# A block is only checked, and not run, if it installs, serves or needs another program.
NOT_RUN = re.compile(
    r"\b(pipx?|npm|docker|ollama|pytest|dume serve)\b|-m bench\.|^(scripts|tests|\.ci)/", re.M
)
SERVER = re.compile(r"(?:localhost|127\.0\.0\.1):8095")
SHOP = {
    "notes.md": "# Notes\n\nRefunds are queued.\n",
    "docs/runbook.md": "# Runbook\n\nDrain the queue before a failover.\n",
    "shop/tax.py": "def tax_on(net):\n    return net * 0.2\n",
    "shop/api.py": "from shop.cart import Cart\n\n\ndef checkout():\n    return Cart().total()\n",
    "shop/cart.py": (
        "from shop.tax import tax_on\n\n\nclass Cart:\n    prices = ()\n\n    def total(self):\n"
        '        """What the customer pays."""\n'
        "        net = sum(self.prices)\n        return net + tax_on(net)\n"
    ),
}


class Block(NamedTuple):
    language: str
    text: str
    shown: list[str]  # what the page says that its last command prints

    @property
    def runs(self):
        return self.language in ("sh", "python") and not NOT_RUN.search(self.text)

    @property
    def file_name(self):
        named = re.match(r"# (\w+\.\w+)\n", self.text)
        return named and named[1]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def inline(page, *kinds):
    return [each for token in tokens(page) for each in token.children or () if each.type in kinds]


def blocks(page):
    for place, token in enumerate(tokens(page)):
        if token.type in ("fence", "code_block"):
            unmarked = "sh" if re.match(r"(dume|curl|python) ", token.content) else "text"
            yield Block(token.info or unmarked, token.content, shown(tokens(page)[place + 1 :]))


def shown(following):
    if following and following[0].info == "text":
        return [following[0].content.strip()]
    is_prose = following and following[0].type == "paragraph_open"
    if is_prose and following[1].content.endswith(":") and following[3].info == "text":
        return [following[3].content.strip()]
    return re.findall(r"(?:holds|prints)\s`([^`]+)`", following[1].content) if is_prose else []


def commands(script):
    """Each command, whole even if a quote or a backslash carries it over several lines."""
    pending = ""
    for line in script.replace("\\\n", " ").splitlines(keepends=True):
        pending += line
        try:
            words = shlex.split(pending, comments=True)
        except ValueError:
            continue
        if words:
            yield pending, words
        pending = ""
    assert not pending, f"a quote is left open in {pending}"


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def pages_with(wanted):
    pages = [page for page in PAGES if any(map(wanted, blocks(page)))]
    return pytest.mark.parametrize("page", pages, ids=name_of)


every_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


class Terminal:
    """Types a page's examples, as a user would in a small project."""

    def __init__(self, home, address, upstream_url):
        self.cli, self.address = Cli(home, DUME_UPSTREAM_BASE_URL=upstream_url), address
        self.functions = {}

    def run(self, block):
        text = SERVER.sub(self.address, block.text)
        assert set(re.findall(r"://([^/\s\"']+)", text)) <= {self.address}, "it leaves the gateway"
        if block.language == "python":
            return exec(compile(text, "<example>", "exec"), {"__name__": "example"})
        return [self._type(line, words) for line, words in commands(text)][-1]

    def _type(self, line, words):
        if words[0] == "export":
            return self.cli.env.update(word.split("=", 1) for word in words[1:])
        if words == [".", ".venv/bin/activate"]:  # the tests run in it already
            return None
        if words[0].endswith("()"):
            self.functions[words[0].removesuffix("()")] = line
            return None
        if words[0] == "dume" and not {"|", "<", ">", "&&"} & set(words):
            return self.cli.ok(*(os.path.expanduser(word) for word in words[1:]))  # noqa: PTH111
        for program in {"sh", "curl" if words[0] in self.functions else words[0]}:
            shutil.which(program) or pytest.skip(f"{program} is not installed")
        env = os.environ | self.cli.env
        script = "".join([*self.functions.values(), line])
        done = subprocess.run(["sh", "-c", script], env=env, capture_output=True, timeout=30)
        assert done.returncode == 0, done
        return done.stdout.decode()


@pytest.fixture(scope="module")
def manuals_gateway(shared_upstream, tmp_path_factory):
    """Not the suite's shared one, since the examples write to the default entity."""
    with closing(Gateway(tmp_path_factory.mktemp("manual"), shared_upstream.url)) as gateway:
        yield gateway.start()


@pytest.fixture
def terminal(page, request, upstream, tmp_path, monkeypatch):
    """In ~/code/shop, on a new home; a page that calls the gateway gets the gateway's home."""
    project = tmp_path / "code" / "shop"
    for name, text in SHOP.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, "utf-8")
    (tmp_path / ".curlrc").write_text("fail-with-body\n")
    monkeypatch.chdir(project)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "*")
    for name in ("HOME", "USERPROFILE", "CURL_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    upstream.standing |= {api.path: api.default_reply for api in APIS}
    if not any(block.runs and SERVER.search(block.text) for block in blocks(page)):
        return Terminal(tmp_path / ".dume", "", upstream.url)
    gateway = request.getfixturevalue("manuals_gateway")
    return Terminal(gateway.home, f"127.0.0.1:{gateway.port}", upstream.url)


def undated(text):
    return re.sub(r"\d{4}-\d\d-\d\d", "DATE", text)


@pages_with(lambda block: block.runs)
def test_the_examples_run_and_print_what_is_shown(page, terminal):
    for block in blocks(page):
        if block.file_name:
            Path(block.file_name).write_text(block.text, "utf-8")
        elif block.runs:
            printed = terminal.run(block)
            for expected in block.shown:
                assert undated(expected) in undated(printed)


@pages_with(lambda block: block.language in ("toml", "json"))
def test_the_examples_of_settings_load(page, tmp_path):
    keys = {preset.api_key_env: f"key-of-{name}" for name, preset in PRESETS.items()}
    for block in blocks(page):
        if block.language == "toml" and not block.file_name:
            (tmp_path / "dume.toml").write_text(block.text, "utf-8")
            Upstreams(load_settings(tmp_path / "dume.toml"), keys)
        elif block.language == "json":
            for server in json.loads(block.text).get("mcpServers", {}).values():
                assert faults_of([server["command"], *server["args"]]) == []


@cache
def dume_command():
    return get_command(create_app())


def faults_of(words):
    """What a command line names that does not exist."""
    if "-m" in words[:-1] and "python" in words[0]:
        return faults_of_module(*words[words.index("-m") + 1 :])
    if words[0] == "scripts/serve":
        return faults_of_dume(["serve", *words[1:]])
    if words[0] == "docker" and "dume" in words[:-1]:
        start = max(place for place, word in enumerate(words) if word == "dume") + 1
        return faults_of_dume(words[start:]) if words[start:] not in ([], ["."]) else []
    if words[0].startswith(("scripts/", "tests/", "app/", "bench/", "docs/", ".ci/")):
        return [] if list(ROOT.glob(words[0].rstrip("/"))) else [words[0]]
    return faults_of_dume(words[1:]) if words[0] == "dume" else []


def flags_in(words):
    return [found[0] for word in words if (found := re.search(r"(?<![\w-])--[\w-]+", word))]


def faults_of_dume(words):
    command = dume_command()
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        if words[0].isupper():  # a placeholder
            return []
        if words[0] not in command.commands:
            return [words[0]]
        command, words = command.commands[words[0]], words[1:]
    known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    return [flag for flag in flags_in(words) if flag not in {*known, "--help"}]


def faults_of_module(name, *words):
    if name == "dume":
        words = ("--port", *words) if words and words[0].isdecimal() else words
        return faults_of_dume(["serve", *words] if flags_in(words[:1]) else words)
    if not name.startswith(("bench.", "dume.", "tests.")) or name.endswith(".NAME"):
        return []
    path = ROOT / ("app" if name.startswith("dume.") else "") / name.replace(".", "/")
    sources = [each for each in (path.with_suffix(".py"), path / "__main__.py") if each.is_file()]
    if not sources:
        return [name]
    return [flag for flag in flags_in(words) if f'"{flag}"' not in sources[0].read_text("utf-8")]


@every_page
def test_each_command_and_flag_exists(page):
    scripts = [block.text for block in blocks(page) if block.language == "sh"]
    lines = [words for each in scripts for _, words in commands(each.replace("; ", "\n"))]
    lines += [each.content.split() for each in inline(page, "code_inline")]
    assert [(words, faults) for words in lines if words and (faults := faults_of(words))] == []


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("dume recall words", "recall"),
        ("dume keys make", "make"),
        ("dume forget --key db", "--key"),
        ("scripts/serve --url URL", "--url"),
        ("scripts/lint", "scripts/lint"),
        ("python -m bench.recall [--rows 5]", "--rows"),
        ("docker exec dume-1 dume keys make", "make"),
    ],
)
def test_a_wrong_command_would_be_noticed(line, fault):
    assert faults_of(line.split()) == [fault]


@cache
def names_in_the_product():
    files = [*ROOT.glob("app/**/*.py"), ROOT / "docker-compose.yml"]
    text = "\n".join(path.read_text("utf-8") for path in files)
    names = set(re.findall(r"\b(?:dume|cabinet|DUME)_\w+", text))
    volumes = re.findall(r"^  (\w+):", text.rpartition("\nvolumes:")[2], re.M)
    settings = {f"DUME_{name.upper()}" for name in Settings.model_fields}
    tags = {f"DUME_{tag}" for tag in ("STATE", "UPDATE", "NOTICE", "RECALL", "RULES", "HANDOFF")}
    counters = {f"{name}_total" for name in names}  # Prometheus's client adds the suffix
    return names | settings | tags | counters | {f"dume_{name}" for name in volumes}


@every_page
def test_each_route_tool_and_variable_exists(page):
    reference = (ROOT / "docs" / "reference" / "rest.md").read_text("utf-8")
    own = {"GET /health", "GET /ready", "GET /metrics"}
    spans = "\n".join(each.content for each in inline(page, "code_inline"))
    routes = set(re.findall(r"^(?:GET|POST|DELETE) /[\w/{}]+", spans, re.M)) - own
    unknown = {each for each in routes if f"`{each}`" not in reference}
    assert {each for each in unknown if not find_route(*each.split())} == set()
    names = set(re.findall(r"(?<![\w-])(?:dume|cabinet|DUME)_\w+", spans))
    assert names - names_in_the_product() == set()


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = [found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for token in inline(page, "link_open", "image"):
        target = unquote(token.attrs.get("href") or token.attrs["src"])
        if "://" not in target:
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


def test_each_link_leads_somewhere():
    broken = [
        (page.name, target.name, anchor)
        for page in [*PAGES, *REFERENCE, ROOT / "CHANGELOG.md"]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_the_contents_and_those_to_every_page():
    assert CONTENTS in {target for target, _ in links(PAGES[0])}
    listed = {target for target, _ in links(CONTENTS)}
    assert {*PAGES[1:], *REFERENCE} - listed == {CONTENTS}


def test_the_manual_is_at_most_20000_words():
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) <= 20_000


def test_the_tutorial_runs_all_but_the_start_of_the_server():
    scripts = [each for each in blocks(ROOT / "docs" / "tutorial.md") if each.language == "sh"]
    assert [each.text for each in scripts if not each.runs] == ["scripts/serve\n"]


def test_no_block_escapes_by_another_name_for_its_language():
    languages = {block.language for page in PAGES for block in blocks(page)}
    assert languages <= {"sh", "python", "toml", "json", "text"}
