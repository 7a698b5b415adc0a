"""Which language reads a file."""

from dume.code import treesitter
from dume.code.bridges import with_bridges
from dume.code.contract import Language
from dume.code.python import Python
from dume.code.treesitter import missing_for

__all__ = ["language_for", "missing_for"]

PYTHON_SUFFIXES = (".py", ".pyi", ".pyw")


def language_for(path: str) -> Language | None:
    language = Python() if path.lower().endswith(PYTHON_SUFFIXES) else treesitter.language_for(path)
    return language and with_bridges(language)
