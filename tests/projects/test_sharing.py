"""Whose memory a command takes when it is given a folder."""

import pytest

from tests.support.cli import Cli
from tests.support.folders import git, repository
from tests.support.mcp import over_stdio


@pytest.fixture
def alone(tmp_path):
    dume = Cli(tmp_path / "home")
    dume.ok("remember", "My kayak is yellow", "--global")
    return dume


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "shop", "git@example.com:ana/shop.git"))
    return tmp_path / "shop"


@pytest.fixture
def blog(tmp_path):
    return repository(tmp_path / "blog", "git@example.com:ana/blog.git")


def shared(folder):
    text = (folder / ".agent/episodic/AGENT_LEARNINGS.jsonl").read_text()
    return [word for word in ("kayak", "Refunds", "Drafts") if word in text]


def projects(dume):
    return sorted(each["entity_id"] for each in dume.json("projects", "list")["projects"])


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize("start", ["shop", "blog/src", "."])
def test_a_folder_shares_its_own_project(alone, shop, blog, monkeypatch, start, is_known):
    alone.ok("projects", "add", shop)
    alone.ok("remember", "Refunds go by queue")
    if is_known:
        alone.ok("projects", "add", blog)
    monkeypatch.chdir(shop.parent / start)
    said = alone("init", blog)
    assert "example.com/ana/blog" in said.out and "ana/shop" not in said.err
    assert ("--entity default" in said.err) != is_known
    monkeypatch.chdir(blog)
    alone.ok("remember", "Drafts are in Markdown")
    monkeypatch.chdir(shop.parent / start)
    alone.ok("sync", blog)
    assert shared(blog) == ["Drafts"]


def test_a_clone_that_is_only_synced_gets_its_project_but_not_in_a_dry_run(alone, shop, blog):
    Cli(shop.parent / "colleague").ok("init", blog)
    alone.ok("projects", "add", shop)
    assert alone.json("sync", blog / "src", "--dry-run")["entity_id"] == "example.com/ana/blog"
    assert projects(alone) == ["example.com/ana/shop"]
    alone.ok("sync", blog / "src")
    assert (shared(blog), len(projects(alone))) == ([], 2)


def test_nothing_personal_gets_into_a_repository_that_can_be_pushed(alone, shop):
    assert "--entity default" in alone("init").err
    alone.ok("remember", "Refunds go by queue")
    alone.ok("sync")
    assert shared(shop) == ["Refunds"]


def test_a_tool_that_writes_in_a_new_repository_makes_its_project(alone, shop, blog):
    with over_stdio(alone.env, cwd=shop) as agent:
        agent.call("dume_remember", content="Drafts")
        assert projects(alone) == []
        alone.ok("projects", "add", blog)
        agent.call("dume_recall", query="Refunds")
        assert agent.call("dume_remember", content="Tabs", **{"global": True})["held"]
        assert projects(alone) == ["example.com/ana/blog"]
        saved = agent.call("dume_remember", content="Refunds go by queue")
    assert saved["entity_id"] == "example.com/ana/shop"
    assert "queue" not in alone.ok("search", "refunds", "--entity", "example.com/ana/blog")


def test_with_no_project_and_no_remote_the_default_entity_is_shared_and_stays_so(alone, shop):
    git(shop, "remote", "remove", "origin")
    alone.ok("init")
    alone.ok("sync")
    assert (shared(shop), projects(alone)) == (["kayak"], [])
    git(shop, "remote", "add", "origin", "git@example.com:ana/shop.git")
    alone.ok("projects", "add", ".")
    alone.ok("remember", "Refunds go by queue")
    assert "--entity example.com/ana/shop" in alone("sync").err
    assert shared(shop) == ["kayak"]


def test_a_project_that_is_made_between_init_and_the_first_sync_is_shared(alone, shop):
    git(shop, "remote", "remove", "origin")
    alone.ok("init")
    alone.ok("projects", "add", ".")
    alone.ok("remember", "Refunds go by queue")
    alone.ok("sync")
    assert shared(shop) == ["Refunds"]


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        (("--entity", "default"), {}),
        ((), {"DUME_DEFAULT_ENTITY_ID": "default"}),
        ((), {"DUME_ENTITY_FROM_WORKING_DIRECTORY": "false"}),
    ],
)
def test_a_flag_or_a_setting_outranks_the_folders_project(alone, shop, flags, settings):
    alone.ok("projects", "add", ".")
    Cli(alone.home, **settings).ok("init", *flags)
    alone.ok("sync")
    assert shared(shop) == ["kayak"]


def test_an_ingest_of_another_project_goes_to_that_one(alone, shop, blog, tmp_path):
    def paths(project):
        listed = alone.json("documents", "list", "--entity", f"example.com/ana/{project}")
        return [each["path"] for each in listed["documents"]]

    (tmp_path / "specs").mkdir()
    for file in (tmp_path / "specs/api.md", blog / "post.md"):
        file.write_text(f"About {file.name}.\n")
    for folder in (shop, blog):
        alone.ok("projects", "add", folder)
    for path in ("../blog/post.md", "../blog"):
        assert "In the project example.com/ana/blog." in alone("ingest", path).err
    alone.ok("ingest", "../specs")
    assert (paths("shop"), paths("blog")) == (["api.md"], ["post.md", "src/main.py"])
    alone.ok("ingest", "../blog/post.md", "--entity", "example.com/ana/shop")
    assert "post.md" in paths("shop")


def test_a_write_in_a_repository_with_no_project_says_where_it_went(alone, shop, monkeypatch):
    for command in ("set DB=pg", "remember Refunds", "rules add Tone Briefly"):
        assert "dume projects add ." in alone(*command.split()).err
    for command in ("get DB", "state", "set A=1 --global", "set B=1 --entity default"):
        assert "projects add" not in alone(*command.split()).err
    assert Cli(alone.home, DUME_DEFAULT_ENTITY_ID="me")("set", "C=1").err == ""
    monkeypatch.chdir(shop.parent)
    assert alone("set", "D=1").err == ""


def test_global_names_the_entity_that_it_wrote_to(alone, shop):
    alone.ok("projects", "add", ".", "--entity", "shop")
    pinned = Cli(alone.home, DUME_DEFAULT_ENTITY_ID="shop")
    assert pinned("set", "A=1", "--global").err == "In the personal entity default.\n"
    refusal = pinned.error("projects", "add", "/srv/a", "--entity", "default")
    assert "personal entity" in refusal["message"]
    pinned.ok("projects", "add", "/srv/a", "--entity", "shop")
