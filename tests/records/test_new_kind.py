"""A new kind needs one package and one registration."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import dume
from tests.support.cli import Cli

HERE = Path(__file__).parent


def test_a_kind_that_no_other_module_knows_gets_every_command(tmp_path):
    source = tmp_path / "dume"
    shutil.copytree(Path(dume.__file__).parent, source)
    (source / "kinds/quotes").mkdir()
    shutil.copy(HERE / "quotes_kind.py", source / "kinds/quotes/__init__.py")
    listing = source / "kinds/__init__.py"
    registration = "from dume.kinds.quotes import Quotes\nKINDS = Kinds(Quotes(),"
    listing.write_text(listing.read_text().replace("KINDS = Kinds(", registration))
    script = f"import sys; sys.path[:0] = {[str(tmp_path), str(HERE.parents[1])]}\n"
    script += f"import {__name__} as here; here.use_quotes({str(tmp_path)!r})"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def use_quotes(folder):
    """Runs in a process that imports the copy."""
    home, other = Cli(Path(folder, "home")), Cli(Path(folder, "other"))

    def found(cli=home):
        return [each["kind"] for each in cli.json("query", "walrus")["results"]]

    home.ok("set", "DB=pg", "--entity", "source")
    head, *_, end = home.ok("export", "-", "--entity", "source").splitlines()
    quote = json.dumps({"record": "quote", "text": "The walrus said so"})
    home.ok("import", "-", stdin="\n".join([head, quote, end]))
    [row] = home.json("history", "--kind", "quote")["history"]
    assert (row["what"], row["voice"], found()) == ("add", "person", ["quote"])
    assert "The walrus said so" in home.ok("export", "-")

    home.ok("backup", Path(folder, "backup.zip"))
    other.ok("restore", Path(folder, "backup.zip"))
    assert found(other) == ["quote"]
    other.ok("undo")
    assert found(other) == []

    [listed] = home.json("forget", "--query", "walrus")["preview"]
    assert home.json("forget", "--ids", listed["id"])["forgotten"] == 1
    assert found() == [] and "walrus" not in home.ok("history")
    home.ok("check")
