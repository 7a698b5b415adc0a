import gc
import os
import random
import shutil
from contextlib import closing

import pytest

from dume.code import building
from dume.code.contract import Definition, Edge, Parsed, Target
from dume.code.questions import file_number
from dume.code.tables import EDGE_KINDS
from dume.ops.code import code_symbol, codebase_of
from dume.ops.forget import forget, forget_entity
from dume.ops.ingest import remove_documents
from dume.ops.recall import recall
from tests.support.code import SHOP, PlainProject, Repository

TABLES = ("queue", "files", "parsed", "names", "edges", "asked", "stale")
PATHS = ["a.py", "b.py", "p/__init__.py", "p/a.py", "p/c.py", "q/p/a.py"]


@pytest.fixture
def repository(tmp_path):
    with closing(Repository(tmp_path)) as repository:
        yield repository


@pytest.fixture
def work(monkeypatch):
    """The paths that were parsed and resolved."""
    done, real = {"parsed": [], "resolved": []}, building.language_for

    class Watched:
        def parse(self, path, text):
            done["parsed"].append(path)
            return real(path).parse(path, text)

        def resolve(self, source, project):
            done["resolved"].append(source.path)
            return real(source.path).resolve(source, project)

    monkeypatch.setattr(building, "language_for", lambda path: real(path) and Watched())
    return done


class Asking:
    """A language whose every line defines a name or puts one of a project's questions."""

    def parse(self, path, text):
        names = [line.split()[1] for line in text.splitlines() if line.startswith("def ")]
        functions = [Definition(name, "function", 1, 1, 1) for name in names]
        return Parsed([Definition(path, "module", 1, 1, 1), *functions], text.encode())

    def resolve(self, source, project):
        for asking, about in map(str.split, source.facts.decode().splitlines()):
            if asking == "named":
                yield from (Edge(0, each, "calls") for each in project.named(about))
            elif asking == "source" and (other := project.source(about)):
                yield Edge(0, Target(about, len(other.facts) % len(other.definitions)), "inherits")
            elif asking in ("in_folder", "ending_with"):
                paths = getattr(project, asking)(about)
                yield from (Edge(0, Target(path, 0), "imports") for path in paths)


def some_questions(chance):
    lines = [f"{verb} {name}" for verb in ("def", "named") for name in "fgh"]
    lines += [
        "source a.py",
        "source p/c.py",
        "in_folder p",
        "ending_with p/a.py",
        "ending_with a.py",
    ]
    return "\n".join(chance.sample(lines, chance.randint(1, 4)))


def some_python(chance):
    def one(*names):
        return chance.choice(names)

    def statement():
        module, name = one("a", "b", "p", "p.a", "p.c"), one("f", "g", "K")
        return one(
            f"from {module} import {name}",
            f"from {module} import *",
            f"import {module}\n{module}.{name}()",
            f"def {one('f', 'g')}(x):\n    {name}().m()\n    x.m()",
            f"class {one('K', 'L')}({one('K', 'L')}):\n    def {one('m', 'n')}(self): self.m()",
        )

    return "\n".join(statement() for _ in range(chance.randint(1, 5))) + one("\n", "\n", "\ndef (")


def from_scratch(files, root, language_for):
    edges = {}
    for path, edge in PlainProject(files, language_for=language_for).edges():
        ends = file_number(root, path), edge.source, file_number(root, edge.target.path)
        key = (*ends, edge.target.place, EDGE_KINDS.index(edge.kind))
        edges[key] = edges.get(key, True) and edge.guess
    return {(*key, guess) for key, guess in edges.items()}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("text", [some_python, some_questions])
def test_any_series_of_changes_gives_the_graph_made_from_scratch(tmp_path, monkeypatch, text, seed):
    if text is some_questions:
        monkeypatch.setattr(building, "language_for", lambda path: Asking())
    monkeypatch.setattr(building, "_SLICE_FILES", seed + 1)
    chance, files, compared = random.Random(seed), {}, 0
    with closing(Repository(tmp_path, code_graph=False)) as repository:
        for _ in range(16):
            paths = chance.sample(PATHS, chance.randint(1, 3))
            change = {path: text(chance) if chance.random() < 0.75 else None for path in paths}
            root = repository.ingest(change).folder
            files = {path: text for path, text in (files | change).items() if text}
            if chance.random() < 0.75:
                building.build(codebase_of(repository.call))
                expected = from_scratch(files, root, building.language_for)
                assert set(repository.rows("SELECT * FROM code_edges")) == expected
                compared += len(expected)
    assert compared > 15


def test_a_change_costs_only_the_files_that_it_bears_on(repository, work):
    repository.ingest(SHOP | {"other.py": "def alone():\n    alone()\n"})
    for paths in work.values():
        paths.clear()
    repository.ingest({"shop/tax.py": "def first(): ...\n" + SHOP["shop/tax.py"]})
    assert work["parsed"] == ["shop/tax.py"]
    assert {"shop/tax.py", "shop/cart.py"} <= set(work["resolved"])
    assert "other.py" not in work["resolved"]
    assert callers(repository, "tax_on") == ["total"]


def test_a_change_that_no_answer_shows_resolves_no_other_file(repository, work):
    repository.ingest(SHOP)
    work["resolved"].clear()
    repository.ingest({"shop/tax.py": SHOP["shop/tax.py"].replace("down", "up")})
    assert work["resolved"] == ["shop/tax.py"]
    assert callers(repository, "tax_on") == ["total"]


def test_a_file_that_is_only_touched_costs_nothing(repository, work):
    repository.ingest(SHOP)
    before = {name: list(paths) for name, paths in work.items()}
    os.utime(repository.root / "shop/tax.py", (1e9, 1e9))
    repository.ingest({})
    assert work == before


def test_edges_between_languages_come_and_go_with_either_end(repository):
    handler = '@app.get("/api/orders")\ndef list_orders():\n    run("SELECT id FROM orders")\n'
    repository.ingest({"web.ts": 'function load() { return fetch("/api/orders"); }\n'})
    repository.ingest({"api.py": "from fastapi import FastAPI\napp = FastAPI()\n" + handler})
    repository.ingest({"schema.sql": "CREATE TABLE orders (id int);\n"})
    assert callers(repository, "list_orders") == ["load"]
    assert callers(repository, "orders") == ["list_orders"]
    repository.ingest({"api.py": handler.replace("/api/orders", "/api/sales")})
    assert callers(repository, "list_orders") == []


def callers(repository, name):
    (symbol,) = repository.ask(code_symbol, name=name).symbols
    return [each.name for each in symbol.callers]


def test_without_the_setting_the_first_code_query_builds_it(tmp_path, work):
    with closing(Repository(tmp_path, code_graph=False)) as repository:
        repository.ingest(SHOP)
        assert repository.ask(recall, query="customer").results
        assert work["parsed"] == []
        assert callers(repository, "checkout") == ["receipt_printer"]
    assert gc.isenabled()


def test_a_lost_index_is_rebuilt(repository, tmp_path):
    repository.ingest(SHOP)
    shutil.rmtree(tmp_path / "home" / "index")
    assert callers(repository, "tax_on") == ["total"]


def test_a_file_that_changes_while_it_is_parsed_is_parsed_again(tmp_path, monkeypatch):
    with closing(Repository(tmp_path, code_graph=False)) as repository:
        repository.ingest({"a.py": "def before(): ...\n"})
        changes, read = [{"a.py": "def after(): ...\n"}], building._read

        def read_then_change(*arguments):
            result = read(*arguments)
            if changes:
                repository.ingest(changes.pop())
            return result

        monkeypatch.setattr(building, "_read", read_then_change)
        assert repository.ask(code_symbol, name="before").count == 0
        assert repository.ask(code_symbol, name="after").count == 1


def test_a_forgotten_file_leaves_at_once(repository):
    repository.ingest(SHOP)
    (passage, *_) = repository.ask(recall, query="receipt_printer").results
    repository.ask(forget, ids=[passage.id])
    assert "receipt_printer" not in repr(
        [repository.rows(f"SELECT * FROM code_{t}") for t in TABLES]
    )
    assert callers(repository, "total") == []


@pytest.mark.parametrize("whole_entity", [False, True])
def test_nothing_outlasts_its_files(repository, whole_entity):
    folder = repository.ingest(SHOP).folder
    if whole_entity:
        repository.ask(forget_entity, confirm="default")
    else:
        repository.ask(remove_documents, path=folder)
    assert not any(repository.rows(f"SELECT * FROM code_{table}") for table in TABLES)


def test_a_missing_language_is_named_and_read_once_installed(repository, monkeypatch):
    with monkeypatch.context() as absent:
        absent.setattr(building, "language_for", lambda path: None)
        absent.setattr(building, "missing_for", lambda path: path.endswith(".py"))
        (note,) = repository.ingest(SHOP | {"README.md": "A shop."}).notes
        assert '-m pip install "dume-gateway[code]"' in note
        assert repository.ask(code_symbol, name="tax_on").notes == [note]
    assert callers(repository, "tax_on") == ["total"]
    assert repository.ingest({}).notes == []


def test_a_huge_file_is_left_out_and_counted(repository, monkeypatch):
    monkeypatch.setattr(building, "MAX_SOURCE_BYTES", 1000)
    (note,) = repository.ingest(SHOP | {"made.py": "def made(): ...\n" * 100}).notes
    assert note.endswith("no code graph: 1.")
    assert callers(repository, "tax_on") == ["total"]
