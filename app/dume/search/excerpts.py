"""The part of a long text that a query is about."""

from dume.search.words import indexable

EXCERPT_CHARACTERS = 2400
_STEM = 5  # comparing beginnings stands in for stemming


def best_excerpt(text: str, terms: list[str], size: int = EXCERPT_CHARACTERS) -> str:
    if len(text) <= size:
        return text
    stems = {term[:_STEM] for term in terms}

    def found_from(start: int) -> int:
        window = indexable(text[start : start + size]).lower()
        return sum(stem in window for stem in stems)

    start = max(range(0, len(text) - size // 2, size // 2), key=found_from)
    before, after = "…" if start else "", "…" if start + size < len(text) else ""
    return before + text[start : start + size] + after
