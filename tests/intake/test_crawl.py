import os
import shutil
import subprocess
from pathlib import Path

import pytest

from dume.core.errors import DumeError
from dume.intake import exclusions, reduction
from dume.intake.crawl import Crawl, Found
from dume.intake.directory_reducer import DirectoryReducer


def plant(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def crawled(root, **options):
    """Each path with its reason, which is None for a file that is to be read."""
    return {each.path: getattr(each, "reason", None) for each in Crawl(root, **options)}


def test_each_skip_has_its_reason(tmp_path):
    expected = {
        ".git": "version control data",
        ".agent/personal": "private (.agent/personal)",
        "node_modules": exclusions.BUILT,
        "build": exclusions.BUILT,
        "home": "Dume's own home",
    }
    plant(tmp_path, {f"{folder}/{name}": "x" for folder in expected for name in "ab"})
    files = {
        ".env": "credential file",
        "id_rsa": "credential file",
        ".aider.chat.history.md": "a client's log of chats",
        ".aider.input.history": "a client's log of chats",
        "a.PNG": "a picture (.png): Dume does no OCR",
    }
    files |= dict.fromkeys([".env.example", "venv/__init__.py", "secrets.py", ".agent/a.md"])
    plant(tmp_path, dict.fromkeys([*files, "big.txt"], "x"))
    os.truncate(tmp_path / "big.txt", exclusions.MAX_FILE_BYTES + 1)
    files["big.txt"] = "over the file size limit (25 MB)"
    assert crawled(tmp_path, home=tmp_path / "home") == expected | files


@pytest.mark.skipif(os.name != "posix", reason="needs mkfifo")
def test_links_and_pipes_are_not_opened(tmp_path):
    root = tmp_path / "root"
    plant(tmp_path, {"root/a.txt": "x", "outside/b.txt": "x"})
    for name, target in {"out": "../outside", "loop": "loop", "up": ".", "b": "a.txt"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    assert crawled(root) == {
        "a.txt": None,
        "b": "a link to a.txt",
        "loop": "a link that is broken or loops",
        "out": "a link that leaves the folder",
        "pipe": "not a regular file",
        "up": "a link to .",
    }


def test_a_name_that_is_not_unicode(tmp_path):
    try:
        (tmp_path / "caf\udce9").touch()
    except (OSError, UnicodeError):
        return  # this file system cannot hold one
    assert crawled(tmp_path) == {"caf\\udce9": "its name is not valid Unicode"}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    ("top", "nested"),
    [
        ("*.log", "!k.log"),
        ("*.log", "!c/"),
        ("a/**\n!a/k.log", ""),
        ("*\n!*/\n!*.py", ""),
        ("/x.py\r\nc/\r\n", "/k.log"),
        ("a/*\n!a/c", "[\n\\"),
        ("**/c/*.py", "*/"),
        ("a/**/", ""),
        ("c\n!a/c", "#x.py\nx.py  "),
        ("/*/\n!/a/", "**"),
    ],
)
def test_ignore_files_mean_what_they_mean_to_git(tmp_path, top, nested):
    folders = ("", "a/", "a/c/", "c/", "a/c/c/")
    plant(tmp_path, {folder + name: "x" for folder in folders for name in ("x.py", "k.log")})
    plant(tmp_path, {".gitignore": top, "a/.gitignore": nested})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    listing = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    kept = subprocess.check_output(listing, cwd=tmp_path, text=True).split()
    assert {each.path for each in Crawl(tmp_path) if isinstance(each, Found)} == set(kept)


def test_dumeignore_brings_back_builds_but_not_credentials(tmp_path):
    plant(tmp_path, {".gitignore": "dist/", ".dumeignore": "!dist/\n!.env\n.*ignore"})
    plant(tmp_path, {"dist/a.js": "x", ".env": "x"})
    assert [path for path, reason in crawled(tmp_path).items() if not reason] == ["dist/a.js"]


def test_the_reducer_needs_no_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DUME_HOME", str(tmp_path / "home"))
    plant(tmp_path, {"a.md": "twin", "b.md": "twin", "package.json": '{"name": "shop"}'})
    for reducer in (DirectoryReducer, DirectoryReducer()):
        report = reducer.reduce_directory(str(tmp_path))
        assert (report.files_scanned, report.files_ingested) == (3, 2)
        assert (report.files_skipped_duplicate, report.total_registers_extracted) == (1, 1)
    assert not Path(tmp_path, "home").exists()


def test_too_many_files_are_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(reduction, "MAX_FILES", 2)
    plant(tmp_path, dict.fromkeys("abc", "x"))
    with pytest.raises(DumeError, match="file count limit"):
        DirectoryReducer.reduce_directory(tmp_path)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("target", [".", "shop", "shop/a", "shop/a/c"])
@pytest.mark.parametrize("everywhere", [".config/git/ignore", "my ignore"])
def test_all_that_git_ignores_stays_out_of_any_folder(tmp_path, monkeypatch, target, everywhere):
    user, shop = tmp_path / "user", tmp_path / "code/shop"
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    plant(user, {everywhere: "*.bak"})
    if everywhere == "my ignore":
        plant(user, {".gitconfig": '[core]\n\texcludesFile = "~/my ignore" # mine\n'})
    names = ("x.py", "dump.sql", "keep.sql", "local.yaml", "mine.md", "old.bak", "new.bak")
    plant(shop, {folder + name: "x" for folder in ("", "a/", "a/c/") for name in names})
    plant(shop, {".gitignore": "*.sql\n/a/c/local.yaml\n!new.bak", "a/.gitignore": "!keep.sql"})
    plant(tmp_path, {".gitignore": "*.py"})  # outside the repository
    subprocess.run(["git", "init", "-q"], cwd=shop, check=True)
    plant(shop, {".git/info/exclude": "a/**/mine.md"})
    root = (shop.parent / target).resolve()
    listing = ["git", "ls-files", "--others", "--exclude-standard"]
    kept = (shop / each for each in subprocess.check_output(listing, cwd=shop, text=True).split())
    found = {root / each.path for each in Crawl(root) if isinstance(each, Found)}
    assert found == {each for each in kept if each.is_relative_to(root)}


def test_an_ignored_folder_that_is_asked_for_is_read(tmp_path):
    plant(tmp_path, {".git/HEAD": "x", ".gitignore": "notes/", ".dumeignore": "*.log"})
    plant(tmp_path, {"notes/a.md": "x", "notes/b.log": "x"})
    assert crawled(tmp_path / "notes") == {"a.md": None, "b.log": "ignored by ../.dumeignore"}
