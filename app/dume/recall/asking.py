"""What the form of a human's turn says about its need for memory. No I/O."""

import re
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

from propcache import cached_property

from dume.core.patterns import LazyPattern
from dume.search.everyday import telling_terms
from dume.search.folding import UNSPACED
from dume.search.terms import Term, query_terms

_FILLER_WORDS = 4
_LONGEST_FILLER, _LONGEST_QUESTION = 60, 200  # characters
_LEAST_BEFORE_CLOSING = 40  # characters
_LEAST_CLOSING_TERMS = 3
_LONGEST_NAMING = 250


class Cue(IntEnum):
    NONE = 0
    OWN = 1  # it asks about something of the speaker's: "What is my budget?"
    PAST = 2  # it refers to what was said or done: "What did we decide?"


def _any_of(spaced: str, unspaced: str = "(?!)") -> LazyPattern:
    """For text in lower case, which is searched in half the time."""
    return LazyPattern(rf"(?<![\w'’])(?:{spaced})(?!\w)|{unspaced}")


_SAID = (
    "said|told|mentioned|decided|agreed|discussed|talked|settled|recommended|suggested|chose|"
    "picked|advised|proposed"
)
_PAST = _any_of(
    rf"(?:did|didn['’]?t|have|haven['’]?t|had|was|were) (?:i|we)|did you|"
    rf"(?:i|we|you)(?:['’]?ve|['’]d| have| had)? (?:already |just |once )?(?:{_SAID})|"
    r"when (?:i|we) (?:\w+ed|was|were|had|began|went|got|made|took|met)|"
    r"last (?:time|session|conversation|chat)|(?:earlier|previous) (?:session|conversation|chat)s?|"
    r"(?:do|can) you (?:remember|recall)|remind me|as (?:discussed|agreed|decided)|"
    r"(?:haben|hatten) wir|(?:habe?|hatte) ich|letztes mal|erinnerst du|"
    r"a-t-on|avons-nous|ai-je|(?:qu['’])?on (?:a|avait) (?:décidé|dit|choisi)|dernière fois|"
    r"decidimos|dijimos|acordamos|dije|dijiste|última vez|recuerdas|combinamos|lembra|"
    r"abbiamo (?:deciso|detto|scelto)|ultima volta|ricordi|hebben we|vorige keer|"
    r"мы (?:решили|выбрали|обсуждали|договорились)|я говорила?|прошлый раз|помнишь",
    "上次|之前|说过|說過|记得|記得|决定了|前回|覚えて|決め(?:た|まし)|言った",
)
_OWN = _any_of(
    r"my|our|mine|ours|(?:do|am|are) (?:i|we)|(?:i|we) (?:need|have|use|own)|"
    r"meine?[nmrs]?|unsere?[nmrs]?|mon|ma|mes|notre|nos|mis?|nuestr[oa]s?|meus?|minhas?|"
    r"noss[oa]s?|mi[oae]|miei|nostr[oaie]|mijn|onze|мо[йяеёию]\w{0,2}|наш\w{0,3}|у меня",
    "我的|我们|我們|私の|私たち|うちの",
)
_ASSISTANTS = _any_of(
    rf"did you|have you|you(?:['’]ve| have| had)? (?:{_SAID}|gave|wrote|explained|showed)|"
    r"your (?:advice|answer|suggestion|recommendation|plan|idea)s?|"
    r"hast du|as-tu|dijiste|recomendaste|hai detto|ты (?:говорила?|советовала?)",
    "你说|你說|你建议",
)
# These ask for work or advice, whatever they go on to mention.
_REQUEST = LazyPattern(
    r"\W*(?:(?:ok|okay|and|so|now|also|then|please)\W+)*"
    r"(?:(?:can|could|would|will) (?:you|u)\b(?! (?:tell|remind|remember|recall))|"
    r"how (?:can|could|should|would) (?:i|we)\b|(?:what|how) about\b)",
    re.IGNORECASE,
)
_QUESTION_MARK = LazyPattern(r"[?？؟吗嗎呢か](?:(?<=[?？؟])|\W*\Z)")
_QUESTION_OPENING = LazyPattern(
    r"\W*(?:(?:ok|okay|and|so|hey)\W+)?"
    r"(?:(?:what|which|where|when|who|how|why)(?:['’]?s)?|tell me|remind me)\b",
    re.IGNORECASE,
)
_IDENTIFIER = LazyPattern(r"\b_*[a-z][a-z\d]*+(?:_[a-z\d]|[A-Z])\w*|\b[A-Z]{2,}+_\w+")
_WHAT_IS = _any_of(r"(?:what|where|when|who)(?:['’]?s| is| are| was| were) the")
_LONE_QUESTION = LazyPattern(
    r"\W*(?:what|which|where|when|who|how|why|do|does|did|is|are|am|was|were|can|could|have|has)"
    r"(?:['’]?s)?\b(?:[^.!?\n]|\.\S)*\?+\s*|¿[^.!?\n]*\?\s*|[^.!?。\n]{0,40}？\s*",
    re.IGNORECASE,
)
_WHAT_WAS_DECIDED = LazyPattern(
    r"\W*(?:what|which|where|when|who|how|why)\b.*\b(?:"
    r"did (?:i|we) (?:decide|settle|agree|choose|pick|say)|"
    r"(?:i|we)(?:['’]ve| have| had)? (?:decided|settled|agreed|chosen?|picked|said))\b",
    re.IGNORECASE,
)
_POINTS_BACK = _any_of(
    r"it|its|this|that|these|those|them|above|instead|again|(?:first|second|last|other) one"
)
# They say that something is to be recalled, and not what.
_OF_RECALL = LazyPattern(
    r"(?:decid|mention|agre|discuss|talk|settl|recommend|suggest|advis|propos|remember|recall|"
    r"remind)(?:e|ed|s|es|ing)?|decisions?|told|chose|choose|earlier|previous(?:ly)?|last|"
    r"sessions?|conversations?"
)
_WORD = LazyPattern(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_SENTENCE_END = LazyPattern(r"[.!?。！？]\s+|\n")


class Content(IntEnum):
    """Of a stored message."""

    STATEMENT = 0
    QUESTION = 1  # and nothing else
    FILLER = 2
    LOOKING_BACK = 3  # a question that memory itself answered: "What did we decide?"

    @classmethod
    def of(cls, text: str) -> "Content":
        if len(text) <= _LONGEST_QUESTION and _LONE_QUESTION.fullmatch(text):
            return cls.LOOKING_BACK if _WHAT_WAS_DECIDED.match(text) else cls.QUESTION
        if len(text) <= _LONGEST_FILLER and not telling_terms(query_terms(text)):
            return cls.FILLER
        return cls.STATEMENT


@dataclass
class Asking:
    text: str
    lowered: str
    terms: list[Term]
    telling: list[Term]  # those that say what it is about
    cue: Cue
    is_question: bool  # for information; not "can you fix it?"

    @classmethod
    def of(cls, text: str) -> "Asking":
        lowered = text.lower()
        terms = query_terms(text)
        telling = telling_terms(terms)
        is_request = _REQUEST.match(text) is not None
        is_asked = _QUESTION_MARK.search(text) or _QUESTION_OPENING.match(text)
        is_question = bool(is_asked) and not is_request
        cue = Cue.NONE
        if _PAST.search(lowered):
            cue = Cue.PAST
            telling = [term for term in telling if not _OF_RECALL.fullmatch(term.text)] or telling
        elif is_question and _OWN.search(lowered):
            cue = Cue.OWN
        return cls(text, lowered, terms, telling, cue, is_question)

    @property
    def is_filler(self) -> bool:
        """A few words that ask nothing, in whatever language."""
        is_short = not any(islice(_WORD.finditer(self.text), _FILLER_WORDS, None))
        return is_short and not (self.is_question or self.cue)

    @cached_property
    def points_back(self) -> bool:
        """In a later turn, it is about what stands just above."""
        return self.cue < Cue.PAST and _POINTS_BACK.search(self.lowered) is not None

    @property
    def identifiers(self) -> list[Term]:
        """The terms that stand for a whole snake_case or camelCase name.

        A long turn is likely to be pasted code, whose names are its own.
        """
        names = _IDENTIFIER.findall(self.text) if len(self.text) <= _LONGEST_NAMING else []
        wholes = {term.text for name in names for term in query_terms(name) if " " in term.text}
        return [term for term in self.telling if term.text in wholes]

    @property
    def asks_what_is(self) -> bool:
        """Such a question is whole with one word for its subject: "Where is the office?"."""
        return _WHAT_IS.search(self.lowered) is not None

    @cached_property
    def is_about_replies(self) -> bool:
        return _ASSISTANTS.search(self.lowered) is not None

    def closing_question(self) -> "Asking | None":
        """A long turn often ends in its real question, which all before it would drown."""
        text = self.text.rstrip()
        if not text.endswith(("?", "？", "؟")):
            return None
        start = max((end.end() for end in _SENTENCE_END.finditer(text)), default=0)
        if start < _LEAST_BEFORE_CLOSING:
            return None
        closing = Asking.of(text[start:])
        stands_alone = len(closing.telling) >= _LEAST_CLOSING_TERMS and not closing.points_back
        return closing if closing.cue or stands_alone else None
