"""Which project a chat gets."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import chat
from tests.support.apis import CHAT, RESPONSES
from tests.support.cli import Cli
from tests.support.folders import git, repository, working_in
from tests.support.tool_calls import tool_call

CASES = json.loads((Path(__file__).parents[1] / "cases/clients.json").read_text(encoding="utf-8"))
PROJECT = "/home/me/proj-alpha"
TASK = "Look through the billing module and report what it charges for."


@pytest.fixture
def entity_for(server, upstream):
    def ask(body, route=chat.PATH, headers=None):
        response = server.http.post(route, json=body, headers=headers)
        return response.raise_for_status().headers["x-dume-entity"]

    return ask


@pytest.fixture
def project_of(entity_for):
    return lambda path, **headers: entity_for(working_in(path, "Hello"), headers=headers)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_each_client_that_states_its_folder_gets_that_project(entity_for, case):
    expected = PROJECT if PROJECT in json.dumps(case["body"]) else "default"
    body = case["body"] | {"model": "dume-echo"}
    assert entity_for(body, case["route"], case["headers"]) == expected


@pytest.mark.parametrize(
    "messages",
    [
        [chat.user("Hi"), chat.system("# Environment\n - Primary working directory: {}\n - Shell")],
        [
            chat.user("A summary"),
            chat.assistant("Ok"),
            chat.user("Hi"),
            chat.system(" - Primary working directory: {}"),
        ],
        [
            chat.user(
                [
                    CHAT.part(
                        "<system-reminder>\n# Environment\n"
                        " - Primary working directory: {}\n</system-reminder>"
                    ),
                    CHAT.part("Hi"),
                ]
            )
        ],
        [chat.system("SYSTEM INFORMATION\n\nCurrent Workspace Directory: {}\n"), chat.user("Hi")],
        [
            chat.user(
                [
                    CHAT.part("<task>Hi</task>"),
                    CHAT.part(
                        "<environment_details>\nNew Output\nWorking directory: /forged\n"
                        "# Current Workspace Directory ({}) Files\na.py"
                    ),
                ]
            )
        ],
    ],
)
@pytest.mark.parametrize("route", [chat.PATH, "/v1/messages"])
def test_other_ways_to_state_a_folder(entity_for, messages, route):
    body = json.loads(json.dumps(chat.body(*messages)).replace("{}", "/srv/my app (old)"))
    assert entity_for(body | {"model": "dume-echo"}, route) == "/srv/my app (old)"


@pytest.mark.parametrize(
    "messages",
    [
        [chat.user(f"Working directory: {PROJECT}")],
        ["Hi", *chat.tool_exchange(f"<environment_context><cwd>{PROJECT}</cwd>")],
        ["Hi", chat.assistant("Ok"), chat.user(f"<environment_context><cwd>{PROJECT}</cwd>")],
        [chat.system(f"Never leave the working directory: {PROJECT} is locked."), "Hi"],
        [chat.system(f"<context><source id=1>\nWorking directory: {PROJECT}\n</context>"), "Hi"],
        [chat.system(f"Instructions from: AGENTS.md\nWorking directory: {PROJECT}"), "Hi"],
        [chat.system("Working directory: relative/path"), "Hi"],
    ],
)
def test_neither_prose_nor_a_file_nor_tool_output_states_one(entity_for, messages):
    assert entity_for(chat.body(*messages)) == "default"


def test_any_other_name_outranks_it(entity_for):
    assert entity_for(working_in(PROJECT, "Hello"), headers={"X-Entity-ID": "red"}) == "red"
    assert entity_for(working_in(PROJECT, "Hello", entity_id="blue")) == "blue"
    assert entity_for(working_in(PROJECT, "[ENTITY:green] Hello")) == "green"


def test_it_can_be_turned_off(new_gateway):
    gateway = new_gateway(env={"DUME_ENTITY_FROM_WORKING_DIRECTORY": "false"}).start()
    response = gateway.http.post(chat.PATH, json=working_in(PROJECT, "Hello"))
    assert response.headers["x-dume-entity"] == "default"


def test_subfolders_worktrees_clones_and_links_share_a_project(project_of, tmp_path, name):
    shop = repository(tmp_path / "shop", f"git@github.com:Ana/{name}.git")
    git(shop, "worktree", "add", tmp_path / "fix")
    git(tmp_path, "clone", shop, "copy")
    (tmp_path / "link").symlink_to(shop)
    second = repository(tmp_path / "second", f"https://github.com/ana/{name}")
    folders = ["fix/src", "shop", "shop/src", "fix", "copy", "link/src", second]
    assert {project_of(tmp_path / each) for each in folders} == {f"github.com/ana/{name}"}


def test_a_repository_with_no_remote_is_known_by_its_main_worktree(project_of, tmp_path):
    shop = repository(tmp_path / "shop")
    git(shop, "worktree", "add", tmp_path / "fix")
    git(tmp_path, "clone", shop, "copy")
    folders = ["copy", "fix/src", "shop/src", "shop"]
    assert {project_of(tmp_path / each) for each in folders} == {str(shop)}


def test_other_repositories_stay_apart(project_of, tmp_path, name):
    parent = project_of(tmp_path)
    shop = repository(tmp_path / "shop", f"https://example.com/{name}/shop")
    blog = repository(tmp_path / "blog")
    git(shop, "submodule", "add", blog, "theme")
    nested = repository(shop / "vendor/lib")
    assert len({parent, *map(project_of, (shop, blog, nested))}) == 4
    assert project_of(shop / "theme") == project_of(blog)


def test_a_remote_that_is_added_or_renamed_keeps_the_memory(project_of, tmp_path, name):
    shop = tmp_path / "shop"
    shop.mkdir()
    first = project_of(shop)
    repository(shop, f"git@example.com:{name}/shop.git")
    assert project_of(repository(tmp_path / "b", f"https://example.com/{name}/shop")) == first
    git(shop, "remote", "set-url", "origin", f"git@example.com:{name}/store.git")
    assert project_of(shop) == first
    git(shop, "remote", "rename", "origin", "upstream")
    assert project_of(shop) == first
    assert project_of(repository(tmp_path / "c", f"https://example.com/{name}/store")) == first


def test_another_repository_in_the_same_place_is_another_project(project_of, tmp_path, name):
    names = []
    for origin in ("one", "two", "one"):
        folder = repository(tmp_path / "try", f"https://example.com/{name}/{origin}")
        names.append(project_of(folder))
        shutil.rmtree(folder)
    assert names == [f"example.com/{name}/{origin}" for origin in ("one", "two", "one")]


def test_a_product_made_from_a_template_leaves_it(project_of, tmp_path, name):
    shop = repository(tmp_path / "shop", f"https://example.com/{name}/template")
    first = project_of(shop)
    git(shop, "remote", "set-url", "origin", f"https://example.com/{name}/shop")
    assert project_of(shop) == first
    assert project_of(repository(tmp_path / "b", f"https://example.com/{name}/template")) != first


def test_a_known_clone_in_the_place_of_a_scratch_repository_is_that_project(
    project_of, tmp_path, name
):
    origin = f"https://example.com/{name}/shop"
    shop = project_of(repository(tmp_path / "shop", origin))
    assert project_of(repository(tmp_path / "try")) != shop
    shutil.rmtree(tmp_path / "try")
    assert project_of(repository(tmp_path / "try", origin)) == shop


@pytest.mark.parametrize(
    "url",
    [
        "https://bot7:{}@example.com/ana/shop.git",
        "https//bot7:{}@example.com/ana/shop.git",
        "{}@example.com/ana/shop.git",
        "https://bot7:{}/example.com/ana/shop.git",
        "ext::sshpass -p {} ssh example.com %S shop",
    ],
)
def test_credentials_in_a_remote_are_never_stored(server, project_of, tmp_path, name, url):
    project_of(repository(tmp_path / "shop", url.format(f"pw{name}x")))
    assert f"pw{name}x".encode() not in server.stored_bytes()
    assert b"bot7" not in server.stored_bytes()


@pytest.mark.parametrize(
    "path",
    ["/", "/home", "/home/ana/", "/Users/ana", "/root", "C:\\", "c:\\users\\Ana", Path.home()],
)
def test_a_home_folder_is_no_project(project_of, path):
    assert project_of(path) == "default"


def test_a_repository_of_dotfiles_holds_no_project(new_gateway, tmp_path):
    home = repository(tmp_path / "me", "https://example.com/ana/dotfiles")
    gateway = new_gateway(env={"HOME": str(home)}).start()
    responses = (
        gateway.http.post(chat.PATH, json=working_in(at, "Hi")) for at in (home, home / "src")
    )
    assert [each.headers["x-dume-entity"] for each in responses] == ["default", str(home / "src")]


def test_windows_paths_that_differ_in_case_share_a_project(project_of):
    spellings = ["C:\\Users\\me\\App", "c:/users/ME/app/", "C:\\USERS\\me\\APP\\src"]
    assert {project_of(each) for each in spellings} == {"C:/Users/me/App"}
    assert project_of("\\\\?\\C:\\Users\\me\\App") == "C:/Users/me/App"
    assert project_of(r"\\nas\Team\App") == project_of(r"\\NAS\team\app\src") == "//nas/Team/App"
    assert project_of("/srv/Case") != project_of("/srv/case")


def test_a_folder_that_cannot_be_seen_has_only_its_path(project_of, name):
    assert project_of(f"/home/{name}/shop") == project_of(f"/home/{name}/shop/src")
    folders = [f"/home/{name}/{each}" for each in ("shop", "shop2", "code", "code/a", "code/b")]
    assert len(set(map(project_of, folders))) == len(folders)


def test_a_client_that_says_it_is_in_a_repository_leaves_a_plain_parent(project_of, name):
    def stating(path, answer):
        return project_of(f"/data/{name}{path}\nIs directory a git repo: {answer}")

    assert stating("", "no") != stating("/shop", "yes") == stating("/shop/src", "yes")


@pytest.mark.parametrize("headers", [{"x-forwarded-for": "127.0.0.1"}, {"via": "1.1 proxy"}])
def test_the_disk_is_not_read_for_a_remote_caller(project_of, tmp_path, name, headers):
    shop = repository(tmp_path / "shop", f"https://example.com/{name}/shop")
    assert project_of(shop, **headers) == str(shop)


def test_deep_folders_stay_apart(project_of):
    deep = "/deep" * 60
    names = set(map(project_of, (f"{deep}/a", f"{deep}/b", f"/x{deep}/a")))
    assert len(names - {"default"}) == 3


def test_an_entity_under_a_folders_path_becomes_its_project(server, project_of, tmp_path, name):
    shop = repository(tmp_path / "shop", f"https://example.com/{name}/shop")
    (shop / "docs").mkdir()
    server.entity(str(shop)).set(DB="pg")
    server.entity(str(shop / "docs")).set(STYLE="terse")
    assert project_of(shop / "src") == project_of(shop) == str(shop)
    assert project_of(repository(tmp_path / "b", f"git@example.com:{name}/shop")) == str(shop)
    assert project_of(shop / "docs") == str(shop / "docs")
    assert server.entity(str(shop)).state() == {"DB": "pg"}


def test_a_checkouts_entity_is_kept_when_a_subfolder_is_seen_first(
    server, project_of, tmp_path, name
):
    shop, clone = (repository(tmp_path / each, f"https://example.com/{name}") for each in "ab")
    for folder in (shop, shop / "src", clone):
        server.entity(str(folder)).set(DB="pg")
    assert [project_of(shop / "src"), project_of(shop)] == [str(shop / "src"), str(shop)]
    assert project_of(clone / "src") == project_of(clone) == str(clone)


def test_a_folder_that_codex_escapes_is_the_same_folder(entity_for, name):
    stated = f"<environment_context><cwd>/srv/{name}/Ana&apos;s R&amp;D&copy</cwd>"
    assert entity_for(chat.body(stated, "Hi")) == f"/srv/{name}/Ana's R&D&copy"


@pytest.mark.parametrize("mode", ["off", "read-only"])
def test_a_request_that_may_not_write_makes_no_project(server, project_of, name, mode):
    assert project_of(f"/srv/{name}", **{"x-dume-memory": mode}) == f"/srv/{name}"
    assert name not in Cli(server.home).ok("projects", "list")


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ({"x-claude-code-session-id": "{}"}, {"x-claude-code-session-id": "{}"}),
        ({"thread-id": "{}"}, {"thread-id": "b{}", "x-codex-parent-thread-id": "{}"}),
        ({"x-opencode-session-id": "{}"}, {"x-session-id": "b{}", "x-parent-session-id": "{}"}),
    ],
)
def test_side_requests_and_subagents_stay_in_the_project(entity_for, project_of, name, own, other):
    own, other = ({key: each.format(name) for key, each in it.items()} for it in (own, other))
    assert entity_for(chat.body("Give a title"), headers=other) == "default"
    project = project_of(f"/srv/{name}", **own)
    assert entity_for(chat.body("Give a title"), headers=other) == project


def test_a_subagent_in_another_folder_stays_too(project_of, name):
    session = {"x-claude-code-session-id": name}
    project = project_of(f"/srv/{name}", **session)
    assert project_of("/srv/elsewhere", **session, **{"x-claude-code-agent-id": "a"}) == project


def test_a_subagent_with_no_mark_is_known_by_its_task(entity_for, project_of, upstream, name):
    upstream.script(tool_call(CHAT, {"task": f"{TASK} {name}"}))
    project = project_of(f"/srv/{name}")
    tools = [{"type": "function", "function": {"name": "read"}}]
    assert entity_for(chat.body(f"{TASK} {name}", tools=tools)) == project
    assert entity_for(chat.body(f"{TASK} And more.", tools=tools)) == "default"


def test_a_chain_stays_in_the_project_of_its_first_request(entity_for, upstream, name):
    upstream.script(*(RESPONSES.says("Ok", name=f"{name}{number}") for number in range(3)))
    environment = chat.user(f"<environment_context>\n<cwd>/srv/{name}</cwd></environment_context>")
    assert (
        entity_for(RESPONSES.body(None, [environment, chat.user("Hi")]), "/v1/responses")
        == f"/srv/{name}"
    )
    for number in range(2):
        body = RESPONSES.body(None, [chat.user("Go on")], previous_response_id=f"{name}{number}")
        assert entity_for(body, "/v1/responses") == f"/srv/{name}"


def test_a_title_request_with_no_folder_commits_nothing_of_the_reply(server, entity_for, upstream):
    reply = "Noted.\ndume: set queue=rabbit"
    upstream.script(chat.says(reply))
    entity_for(working_in(PROJECT, "We use rabbit"))
    assert entity_for(chat.body(f"Give this a title:\n{reply}")) == "default"
    assert server.entity(PROJECT).state()["QUEUE"] == "rabbit"
    assert "QUEUE" not in server.entity("default").state()
