"""What differs between the languages, beyond their query files."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from posixpath import dirname, splitext

from dume.code.treesitter import locate
from dume.code.treesitter.mend import kotlin, sql


@dataclass(frozen=True, eq=False)
class Dialect:
    family: str  # files of one family can use each other's names
    wheel: str
    queries: tuple[str, ...]
    grammar: str = "language"  # the wheel's function that gives it
    self_words: tuple[str, ...] = ("this",)
    base_word: str = "super"
    new_word: str = ""  # the member that constructs its class
    implicit_self: bool = False  # a class's members are visible in its methods
    explicit_exports: bool = False
    reopens: bool = True  # a class can gain members outside its own body
    outer_packages: bool = False  # a package sees the names of those around it
    absolute_imports: bool = False  # an import spells out its package
    path_words: tuple[str, ...] = ()  # names that stand for files
    folds_case: bool = False
    latest_wins: bool = False  # among definitions of one name
    mend: Callable[[bytes], bytes] | None = None  # respells what the grammar cannot read
    package: locate.Packager = locate.own_package
    find: locate.Finder = locate.no_file


def _dialect(name: str) -> Dialect:
    return Dialect(name, f"tree_sitter_{name}", (name,))


_JAVASCRIPT = replace(
    _dialect("javascript"),
    queries=("ecmascript", "javascript", "jsx"),
    explicit_exports=True,
    reopens=False,
    find=locate.script,
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    wheel="tree_sitter_typescript",
    queries=("ecmascript", "typescript"),
    grammar="language_typescript",
)
_TSX = replace(_TYPESCRIPT, queries=("ecmascript", "typescript", "jsx"), grammar="language_tsx")
_GO = replace(_dialect("go"), self_words=(), package=dirname, find=locate.go_package)
_RUST = replace(
    _dialect("rust"),
    self_words=("self", "Self"),
    base_word="",
    path_words=("crate", "super", "self"),
    find=locate.rust_module,
)
_JAVA = replace(
    _dialect("java"),
    reopens=False,
    implicit_self=True,
    absolute_imports=True,
    package=locate.no_package,
)
_KOTLIN = replace(
    _JAVA, wheel="tree_sitter_kotlin", queries=("kotlin",), reopens=True, mend=kotlin.mend
)
_C_SHARP = replace(
    _dialect("c_sharp"),
    base_word="base",
    implicit_self=True,
    outer_packages=True,
    absolute_imports=True,
    package=locate.no_package,
)
_C = replace(
    _dialect("c"),
    base_word="",
    implicit_self=True,
    outer_packages=True,
    package=locate.no_package,
    find=locate.included,
)
_CPP = replace(_C, wheel="tree_sitter_cpp", queries=("cpp", "c"))
_SWIFT = replace(
    _dialect("swift"),
    self_words=("self", "Self"),
    implicit_self=True,
    absolute_imports=True,
    package=locate.swift_target,
)
_RUBY = replace(
    _dialect("ruby"),
    self_words=("self",),
    new_word="new",
    implicit_self=True,
    package=locate.no_package,
    find=locate.ruby_file,
)
_PHP = replace(
    _dialect("php"),
    grammar="language_php",
    self_words=("$this", "self", "static"),
    base_word="parent",
    reopens=False,
    outer_packages=True,
    absolute_imports=True,
    package=locate.no_package,
    find=locate.included,
)
_DART = replace(_dialect("dart"), implicit_self=True, find=locate.dart_library)
_SQL = replace(
    _dialect("sql"), folds_case=True, latest_wins=True, mend=sql.mend, package=locate.no_package
)

SUFFIXES = {
    ".js .jsx .mjs .cjs": _JAVASCRIPT,
    ".ts .mts .cts": _TYPESCRIPT,
    ".tsx": _TSX,
    ".go": _GO,
    ".rs": _RUST,
    ".java": _JAVA,
    ".kt .kts": _KOTLIN,
    ".cs": _C_SHARP,
    ".c": _C,
    ".h .cc .cpp .cxx .hh .hpp .hxx": _CPP,
    ".swift": _SWIFT,
    ".rb .rake": _RUBY,
    ".php": _PHP,
    ".dart": _DART,
    ".sql": _SQL,
}
_BY_SUFFIX = {suffix: one for suffixes, one in SUFFIXES.items() for suffix in suffixes.split()}


def dialect_for(path: str) -> Dialect | None:
    return _BY_SUFFIX.get(splitext(path)[1].lower())
