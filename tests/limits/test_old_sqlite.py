"""SQLite 3.34 is the oldest that Dume supports, and the one that runs the tests accepts more."""

import ast
import re
from pathlib import Path

import pytest

import dume

pytestmark = pytest.mark.capped

NEWER = re.compile(
    r"ON CONFLICT\s+DO|\bRETURNING\b|\bMATERIALIZED\b|\bDROP COLUMN\b|\)\s*STRICT\b|->>"
    r"|\b(RIGHT|FULL)( OUTER)? JOIN\b|\bDISTINCT FROM\b|contentless_delete"
    r"|\b(unixepoch|unhex|octet_length|concat|string_agg|jsonb\w*|ln|log|pow|sqrt|exp|floor)\("
)
STATEMENT = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER)\b")


def test_no_statement_needs_a_newer_sqlite():
    statements = []
    for file in Path(dume.__file__).parent.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        if file.parent.name != "postgres" and STATEMENT.search(source):
            nodes = [node for node in ast.walk(ast.parse(source)) if type(node) is ast.Constant]
            statements += [node.value for node in nodes if STATEMENT.search(str(node.value))]

    assert any("ON CONFLICT" in str(each) for each in statements)
    assert [each for each in statements if NEWER.search(str(each))] == []
