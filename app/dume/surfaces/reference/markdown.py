"""The few shapes that the pages are made of."""

from collections.abc import Iterable, Sequence

Row = Sequence[str]


def page(title: str, *parts: str) -> str:
    return "\n\n".join([f"# {title}", "<!-- Written by scripts/reference. -->", *parts]) + "\n"


def table(columns: Row, rows: Iterable[Row]) -> str:
    lines = (columns, ("---",) * len(columns), *rows)
    cells = (" | ".join(cell.replace("|", "\\|") for cell in line) for line in lines)
    return "\n".join(f"| {line} |" for line in cells)


def as_code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)
