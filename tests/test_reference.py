import ast
import re
from pathlib import Path

from dume.core import errors
from dume.ops.table import OPERATIONS
from dume.surfaces.reference.errors import ERRORS
from dume.surfaces.reference.headers import HEADERS
from dume.surfaces.reference.pages import pages

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
SOURCES = [
    path.read_text("utf-8")
    for path in Path(errors.__file__).parents[1].rglob("*.py")
    if path.parent.name != "reference"
]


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


def raised_codes():
    """Each code that an error class has or is raised with, and the statuses known for it."""
    found = {"method_not_allowed": {405}}
    for source in SOURCES:
        for status, code in re.findall(r'^    status, code = (\d+), "(\w+)"', source, re.M):
            found.setdefault(code, set()).add(int(status))
        for code in re.findall(r'^    code(?:, retry_after)? = "(\w+)"', source, re.M):
            found.setdefault(code, set())
        for node in ast.walk(ast.parse(source)) if 'code="' in source else ():
            for keyword in node.keywords if isinstance(node, ast.Call) else ():
                if keyword.arg == "code" and isinstance(keyword.value, ast.Constant):
                    kind = getattr(errors, ast.unparse(node.func), None)
                    found.setdefault(keyword.value.value, set()).update(
                        [kind.status] if kind else []
                    )
    return found


def test_it_has_each_error_code_once_with_its_status():
    listed = [(code, status) for status, codes in ERRORS.items() for code in codes]
    raised = raised_codes()
    assert sorted(code for code, _ in listed) == sorted(raised)
    assert [(code, raised[code]) for code, status in listed if raised[code] - {status}] == []


def test_it_has_each_of_dumes_headers_once():
    used = {name for source in SOURCES for name in re.findall(r'"(x-dume-[a-z-]+)"', source)}
    listed = [name.lower() for name, *_ in HEADERS if name.startswith("X-Dume-")]
    assert sorted(listed) == sorted(used)


def test_the_server_warns_of_nothing_in_its_own_models(gateway, entity):
    assert gateway.http.get("/openapi.json").status_code == 200
    entity.set(DB="postgres")
    assert "Warning:" not in gateway.logs
