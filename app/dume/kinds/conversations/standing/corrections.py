"""Words that take a statement back. They have to stand too, or the old one would be shown alone.

Every function reads text that is `spelt_out`.
"""

import re

from dume.core.patterns import LazyPattern
from dume.kinds.conversations.standing.patterns import either

_OPENERS = r"(?:(?:actually|oh|ok|okay|and|also|but|so|please|just|you can|sorry|wait),? )*"
_DROP = r"(?:forget|ignore|disregard|scratch|never mind)"
_I_SAID = r"i (?:ever )?(?:said|told you|mentioned)"
_BEFORE_A_STATEMENT = either(rf"""
    {_DROP} (?:the fact )?(?:that )?(?:{_I_SAID} (?:that )?)?
    | it is (?:no longer|not) true that\s
""")
_BEFORE_A_TRAIT = either(rf"""
    (?:{_DROP} what {_I_SAID}|i was wrong|i lied) about (?:me )?being
    | i (?:have )?(?:stopped|quit|gave up|given up) being | i used to be
""")
_NAMES_WHAT_WAS_SAID = either(rf"""
    (?:{_DROP} what {_I_SAID}|i (?:have )?changed my mind|i take back what {_I_SAID})
      (?:earlier |before )?about (?!the|this|that|it\b|your)
    | (?:vergiss|vergessen sie),? (?:dass|was) ich | oubliez? (?:ce )?que j
    | olvida (?:lo )?que | esque[çc][ae] (?:o )?que | dimentica (?:quello )?che
    | vergeet (?:dat|wat) ik | забудь(?:те)?,? что | 忘[了掉记記]我
""")
_DROPS_A_TRAIT = LazyPattern(rf"{_OPENERS}{_BEFORE_A_TRAIT} ")
_DROPS_A_STATEMENT = LazyPattern(rf"{_OPENERS}{_BEFORE_A_STATEMENT}(?=(?:i|we|my|our) )")
_DROPS_A_SUBJECT = LazyPattern(_OPENERS + _NAMES_WHAT_WAS_SAID)
_GOES_ON_WITH_NEWS = LazyPattern(
    "[,;，–—-].*"
    + either(r"""
    \b(?:now|any more|no longer|instead|these days|nowadays|after all|better|jetzt|nicht mehr
      |maintenant|d[ée]sormais|ahora|ya no|agora|adesso|ora|nu|niet meer|теперь|больше не)\b
    | [现現]在 | 不再
""")
)


def taken_back(clause: str) -> str:
    """What it withdraws, as that would have been stated. Empty if it names nothing."""
    if found := _DROPS_A_TRAIT.match(clause):
        return "i am " + clause[found.end() :]
    if found := _DROPS_A_STATEMENT.match(clause):
        return re.sub("^i was ", "i am ", clause[found.end() :])
    return ""


def corrects(sentence: str) -> bool:
    """It withdraws what was said on a subject, and goes on to say what holds now."""
    return bool(_DROPS_A_SUBJECT.match(sentence) and _GOES_ON_WITH_NEWS.search(sentence))
