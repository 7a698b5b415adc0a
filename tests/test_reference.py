from pathlib import Path

from dume.ops.table import OPERATIONS
from dume.surfaces.reference.pages import pages

FOLDER = Path(__file__).parents[1] / "docs" / "reference"


def test_the_reference_is_current():
    written = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.md")}
    assert written == pages(), "docs/reference/ is out of date: run scripts/reference"


def test_it_has_every_route_tool_and_command():
    rest, mcp, cli = (pages()[name] for name in ("rest.md", "mcp.md", "cli.md"))
    for each in OPERATIONS:
        assert not each.route or f"| `{each.route}` |" in rest
        assert not each.tool or f"| `{each.tool.name}` |" in mcp
        assert not each.command or f"| `dume {each.command}" in cli
    assert "| `dume_commit_state` | `opcode_name, value, if_revision?` |" in mcp
    assert "| `POST /dume/ingest/upload` | `files`" in rest
    assert "| `dume set KEY VALUE` | `--if-revision` |" in cli
