"""Which of a person's standing statements open a conversation, and in what order. No I/O.

A statement is never shown without each later one that may take it back, and those come after it.
Nothing is left out while all of them fit.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from dume.core.comparing import comparable
from dume.core.patterns import LazyPattern
from dume.kinds.conversations.standing.patterns import either, pattern_of, spelt_out
from dume.recall.gists import MAX_READ, bearings
from dume.recall.retractions import Retractions

_ORDERS_SHARE = 1 / 3  # of the room, before orders compete with the rest
_SAID_SHARE = 1 / 3  # of the room, which saved statements leave when they overflow
_CLEARLY_BEARS = 0.5
_NEARNESS_WEIGHT = 3.0
_MOST_MISSES = 20  # statements that do not fit, after which only small ones are tried
_MOST_IN_PLACE = 3  # later statements, shown for one that does not fit with them
_LONGEST_QUESTION = 200  # about the speaker

# Punctuation that only sets words apart, and not that of "C++", "1.5" or "cd ..".
_PUNCTUATION = LazyPattern(
    r"""['"“”«»()¿¡。、，]|(?<=\w)[,;:!?.…]+(?=\s|$)|(?<=[^\W\d])[-,](?=\w)"""
)
_ORDER = pattern_of(r"""
    ^(?:(?:please|and|also|oh|ok|actually|you (?:should|must|can)),? )*(?:always|never|stop|do not
      |no|use
      |keep|be|answer|reply|respond|call me)\b
    | \b(?:from now on|going forward|whenever you|when you|you can|answers|replies|responses)\b
    | \b(?:antworte|ab jetzt|ab sofort|r[ée]ponds|d[ée]sormais|dor[ée]navant|respond[ea]|rispondi
      |antwoord
      |a partir de a[hg]ora|d'ora in poi|voortaan|vanaf nu|отвечай|пиши|используй)\b
    | 回答 | 以后 | 答えて | 今後
""")
_ONLY_ON_A_SUBJECT = LazyPattern(r"\bwhen(?:ever)? i ask (?:about|for)\b")
_ABOUT_THE_SPEAKER = either(r"""
    (?:what|how much)(?: else| all| exactly| things| facts)? (?:do|did|can|have) (?:you|u)
      (?:\w+ )?(?:know|remember|recall|tell me|learn(?:ed|t)?|stored?|saved?|got|have)
      (?:about|of|on) (?:me|myself)
    | (?:tell|show|list|summari[sz]e|give)(?: me)? (?:what|everything|all|anything)(?: that)?
      (?:you|u) (?:know|remember|have(?: \w+)?) (?:about|of|on) me
    | do (?:you|u) (?:know|remember) (?:me|who i am|(?:anything|much) about me|my preferences)
    | who am i | (?:tell me about|describe) (?:me|myself) | what do you remember
    | what (?:have i told|did i tell) you(?: about (?:me|myself))? | what do i like
    | (?:what (?:are|is)(?: in)?|(?:show|list|tell|summari[sz]e)(?: me)?) my
      (?:preferences|profile|tastes)
    | was (?:wei(?:ß|ss)t du|wissen sie) (?:\w+ ){0,2}(?:über|ueber|von) mi(?:ch|r) | wer bin ich
    | was sind meine (?:vorlieben|präferenzen)
    | (?:que sais.tu|que savez.vous|qu'est.ce que tu sais) (?:de|sur) moi
    | qui suis.je | quelles sont mes pr[ée]f[ée]rences
    | qu[ée] (?:sabes|recuerdas) (?:de|sobre|acerca de) m[ií]
    | qui[ée]n soy(?: yo)? | cu[áa]les son mis (?:preferencias|gustos) | quem sou eu
    | o que (?:voc[êe] |vc )?(?:sabes?|lembra) (?:sobre|de) mim
    | quais s[ãa]o (?:as )?minhas prefer[êe]ncias
    | (?:che )?cosa (?:sai|ricordi) (?:di|su di) me | chi sono(?: io)?
    | quali sono le mie preferenze
    | wat weet (?:je|jij|u) (?:\w+ )?(?:over|van) (?:mij|me) | wie ben ik | wat zijn mijn voorkeuren
    | что (?:ты |вы )?(?:(?:знае|помни)(?:шь|те) обо мне|обо мне (?:знае|помни)(?:шь|те))
    | кто я(?: так(?:ой|ая))?
    | как(?:ие|овы) (?:у меня|мои) предпочтения | 我是[谁誰]
    | 我的(?:偏好|喜好)(?:是什[么麼]|有哪些)
    | 你(?:都|还)?(?:知道|了解|记得|記得)(?:关于|關於)?我(?:的)?(?:什[么麼]|多少|哪些)(?:事
      |信息)?[吗嗎]?
    | 你[对對]我(?:有什[么麼]了解|了解多少) | [关關][于於]我 ?你(?:都)?(?:知道|记得)些?什[么麼]
    | [私僕](?:について|のこと[をは]?) ?(?:何[をか])?(?:知って|覚えて)\w{0,6} | 私は誰\w{0,4}
    | 私の好みは\w{0,5}
""")
_POLITE = r"(?:hey|hi|hello|so|ok|okay|and|now|dume|please|(?:can|could) you|so far|already|again)"
_POLITELY_ABOUT_THE_SPEAKER = LazyPattern(rf"(?:{_POLITE} )*{_ABOUT_THE_SPEAKER}(?: {_POLITE})*")

Nearness = Callable[[Sequence[str]], Sequence[float] | None]


class Statement(NamedTuple):
    id: str
    text: str
    order: float  # when it was said; larger is later
    is_saved: bool  # by `dume: remember`, or pinned


def chosen(
    statements: Sequence[Statement],
    question: str,
    room: int,
    size: Callable[[Statement], int],
    nearness: Nearness | None = None,
) -> list[Statement]:
    """What to show, in order, with sizes that sum to `room` at most.

    `nearness` gives each text's cosine with the question, and is called only if they overflow.
    """
    distinct, saved = _without_repeats(statements)
    sizes = [size(statement) for statement in distinct]
    if sum(sizes) <= room:
        return _in_display_order(distinct)
    texts = [statement.text for statement in distinct]
    scores = _scores(texts, question, nearness)
    ranked = sorted(range(len(texts)), key=lambda each: (scores[each], each), reverse=True)
    ranked_saved = [each for each in ranked if each in saved]
    ranked_said = [each for each in ranked if each not in saved]

    selection = _Selection(texts, sizes)
    if sum(sizes[each] for each in saved) > room:
        bearing = [each for each in ranked_said if scores[each] >= _CLEARLY_BEARS]
        selection.fill(bearing, up_to=room * _SAID_SHARE)
    selection.fill(ranked_saved, up_to=room)
    orders = [each for each in ranked_said if _is_order(texts[each])]
    selection.fill(orders, up_to=min(room, selection.used + room * _ORDERS_SHARE))
    selection.fill(ranked_said, up_to=room)
    return _in_display_order([distinct[each] for each in sorted(selection.taken)])


def is_about_the_speaker(question: str) -> bool:
    """Whether it asks for all that is known of the person, and not for one thing."""
    if len(question) > _LONGEST_QUESTION:
        return False
    words = " ".join(re.findall(r"[\w'-]+", spelt_out(question)))
    return _POLITELY_ABOUT_THE_SPEAKER.fullmatch(words) is not None


class _Selection:
    """The statements taken so far, by position. With each, it holds all that may take it back."""

    def __init__(self, texts: Sequence[str], sizes: Sequence[int]) -> None:
        self._retractions = Retractions(texts)
        self._sizes = sizes
        self.taken: set[int] = set()
        self.used = 0

    def fill(self, candidates: Iterable[int], up_to: float) -> None:
        misses = 0
        for candidate in candidates:
            is_too_large = self.used + self._sizes[candidate] > up_to
            if (misses >= _MOST_MISSES and is_too_large) or self._take(candidate, up_to):
                continue
            misses += 1
            if misses > 2 * _MOST_MISSES:
                return
            for later in islice(self._retractions.of(candidate), _MOST_IN_PLACE):
                if not self._take(later, up_to):
                    break

    def _take(self, candidate: int, up_to: float) -> bool:
        """With its retractions and theirs, or not at all."""
        if candidate in self.taken:
            return True
        group = [candidate]
        used = self.used + self._sizes[candidate]
        for member in group:  # which grows
            if used > up_to:
                return False
            for later in self._retractions.of(member):
                if later not in self.taken and later not in group:
                    group.append(later)
                    used += self._sizes[later]
                if used > up_to:
                    return False
        self.taken.update(group)
        self.used = used
        return True


def _without_repeats(statements: Sequence[Statement]) -> tuple[list[Statement], set[int]]:
    """Oldest first, with the positions of those that were saved in any of their repeats."""
    latest: dict[str, Statement] = {}
    saved = set()
    for statement in sorted(statements, key=lambda each: each.order):
        words = _bare_words(statement.text)
        latest.pop(words, None)
        latest[words] = statement
        if statement.is_saved:
            saved.add(words)
    return list(latest.values()), {at for at, words in enumerate(latest) if words in saved}


def _scores(texts: Sequence[str], question: str, nearness: Nearness | None) -> list[float]:
    scores = bearings(texts, question)
    cosines = nearness(texts) if nearness and texts else None
    if cosines is None:
        return scores
    # Models differ in the cosine of unrelated texts, so only what is above the median counts.
    usual = sorted(cosines)[(len(cosines) - 1) // 2]
    pairs = zip(scores, cosines, strict=True)
    return [score + _NEARNESS_WEIGHT * max(0, cosine - usual) for score, cosine in pairs]


def _in_display_order(oldest_first: list[Statement]) -> list[Statement]:
    """Saved ones lead, except one that has to follow a statement which it takes back."""
    following = {at for at, statement in enumerate(oldest_first) if not statement.is_saved}
    if following and any(statement.is_saved for statement in oldest_first[min(following) :]):
        retractions = Retractions([statement.text for statement in oldest_first])
        for position in range(len(oldest_first)):
            if position in following:
                following.update(retractions.of(position))
    positions = sorted(range(len(oldest_first)), key=following.__contains__)
    return [oldest_first[position] for position in positions]


@lru_cache(maxsize=4096)
def _bare_words(text: str) -> str:
    return "".join(_PUNCTUATION.sub("", comparable(text)).split())


@lru_cache(maxsize=4096)
def _is_order(text: str) -> bool:
    """Whether it says how to answer, whatever the question."""
    said = spelt_out(text[:MAX_READ])
    return bool(_ORDER.search(said)) and not _ONLY_ON_A_SUBJECT.search(said)
