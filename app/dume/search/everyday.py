"""Words that are said whatever the subject. No I/O.

An entity's own counts cannot tell: among a dozen memories, "work" is as rare as "peanut".
"""

from itertools import chain

from dume.core.patterns import LazyPattern
from dume.search.folding import unaccented
from dume.search.function_words import SMALL_TALK, STOP_WORDS
from dume.search.terms import Term

_WORDS = """
actually again ahead already always another anything around ask away awesome back bad because best
better bit bye call carry come continue cool correct didn doesn don each else even ever every
everything exactly explain fine fix get give go gone good got great hello help here hey hi hmm isn
keep know less let like little longer look lot made make many may maybe mean might more most much
must need never next nice no nope not nothing now off ok okay once one only other out over perfect
please proceed put quite really right said same say see seem shorter show something sorry
sound still stop sure take tell thank thing think time today too tried try up use want wait way
well won work wrong yeah yep yes yet
"""
# Small talk only beside more of it: in English they name things, as a CA and a BOM are.
_ALSO_THINGS = frozenset({"algo", "bom", "ca", "mach"})
_EVERYDAY_ABROAD = frozenset(map(unaccented, chain(*SMALL_TALK.values()))) - _ALSO_THINGS
_OTHER_WORDS = "(?!(?:goods|outing|ups)$)"  # which only look like forms of these
_EVERYDAY = LazyPattern(rf"{_OTHER_WORDS}(?:{'|'.join(_WORDS.split())})(?:s|ed|ing)?|used|using|\w")


def telling_terms(terms: list[Term]) -> list[Term]:
    """Those that say what their query is about."""
    telling = [term for term in terms if not (term.is_guess or is_everyday(term.text))]
    if any(term.text in _EVERYDAY_ABROAD for term in terms):
        return [term for term in telling if term.text not in _ALSO_THINGS]
    return telling


def is_everyday(term: str) -> bool:
    if term in _EVERYDAY_ABROAD:
        return True
    words = term.split()
    return term.isascii() and all(word in STOP_WORDS or _EVERYDAY.fullmatch(word) for word in words)
