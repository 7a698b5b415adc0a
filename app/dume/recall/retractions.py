"""Whether a later statement may take back or change an earlier one. No I/O.

It errs towards yes. A wrong yes costs some room, but a wrong no shows a stale statement alone.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from dume.core.patterns import LazyPattern
from dume.kinds.conversations.standing.patterns import either, one_of, spelt_out
from dume.recall.gists import MAX_READ, gist_of, lexicon

# Things that have one value at a time, and the words that give it.
_SETTINGS = {
    "home": r"""
        (?:live|lives|living|based|settled) (?:\w+ )?(?:in|near)
        | (?:moved|relocated) (?:back )?(?:from|to)
        | wohne | (?:um)?gezogen | habite | je vis | d[ée]m[ée]nag[ée] | vivo | mud(?:[ée]|ado|ei)
        | moro | abito
        | trasferit[oa] | woon | verhuisd | живу | переехала?
    """,
    "name": r"""
        my (?:\w+ )?name | call(?:ing)? me | i go by | hei(?:ß|ss)e | nenn mich | appelle | me llamo
        | ll[áa]mame
        | nombre | meu nome | chamo | chiamo | chiamami | ik heet | noem me | зовут
        | (?:зови|называй) меня
    """,
    "job": r"""
        works? (?:as|at|for) | (?:my|new) job | retired | unemployed | employer | arbeite
        | travaille | trabajo
        | trabalho | lavoro | ik werk | работаю
        | i am (?:now |no longer )?an? (?:\w+ ){0,2}(?:\w{3,}(?:er|or|ist|ian|ant|ent)|nurse|chef
          |dev)
    """,
    "workplace": r"remote(?:ly)? | from home | the office | on.?site",
    "age": r"years?.old | i (?:am|(?:just )?turned) \d\d | \d\d (?:jahre|ans|a[ñn]os|anni|лет)",
    "partner": "married | divorced | i am single | widowed | engaged to | broke up",
    "budget": "budget",
    "car": "i (?:now )?drive an? | (?:my|new|a) car",
    "language": r"""
        (?:in|speak|use|to|auf|en|em)
          (?:british |american )?(?:english|german|french|spanish|portuguese|italian
        |dutch|russian|chinese|japanese|norwegian|swedish|polish|korean|deutsch|englisch
          |fran[çc]ais|anglais
        |español|ingl[ée]se?|portugu[êe]s|italiano|het nederlands|het engels)
        | по.(?:русски|английски)
    """,
    "length": r"""
        brief | concise | terse | verbose | detailed | in detail | keep it short
        | (?:short|long)(?:er)? (?:answers|replies|responses|explanations)
        | (?:answers|replies|responses|explanations) (?:short|long)(?:er)?
    """,
    "tone": "formal(?:ly)? | informal(?:ly)? | casual(?:ly)?",
    "layout": "bullets? | prose | paragraphs",
    "units": "metric | imperial | celsius | fahrenheit | miles | kilomet(?:er|re)s",
    "spelling": "(?:british|american|uk|us) (?:spelling|english)",
    "indentation": r"tabs? | (?:\d|two|four|use|prefer|with|to) spaces | indent\w*",
    "quotes": "(?:single|double) quotes",
    "naming": "(?:snake|camel|pascal|kebab).?case",
    "theme": "(?:dark|light) (?:mode|themes?)",
    "seat": "aisle | window seats?",
    "hot drink": "tea | coffee",
    "system": one_of("mac.?os mac macbook windows linux ubuntu debian fedora arch nixos"),
    "phone": one_of("iphone android"),
    "editor": one_of("vim neovim emacs vs.?code intellij pycharm zed helix sublime"),
    "shell": one_of("bash zsh powershell nushell"),
    "node packages": one_of("npm pnpm yarn bun"),
    "python packages": one_of("pip uv poetry conda pipenv pdm"),
    "tests": one_of("pytest unittest jest vitest mocha"),
    "database": one_of("postgres(?:ql)? mysql mariadb sqlite mongo(?:db)? dynamodb"),
    "front end": one_of("react vue angular svelte"),
    "back end": one_of("django flask fastapi rails"),
    "cloud": one_of("aws azure gcp heroku vercel hetzner"),
    "code": one_of("python javascript typescript java kotlin rust golang ruby php"),
    "diet": r"""
        vegan\w* | v[ée]g[ée]tari\w+ | pesc[ae]tarian | plant.based | keto | paleo | carnivore
        | omnivore | веган\w* | вегетариан\w+
    """,
}
_UNSPACED_SETTINGS = {
    "home": "住在|搬到|住んで|引っ越",
    "name": "我叫|叫我|名字|名前|申します|呼んで",
    "language": "[中英日]文|英语|日本語|英語",
    "diet": "吃素|素食|ベジタリアン|ーガン",
}
_ANIMAL_FOOD = one_of("""
    meat steaks? beef pork chicken bacon fish seafood cheese eggs dairy
    fleisch viande carne vlees мясо
""")
_CHANGE = either(r"""
    now | no longer | any more | again | instead | actually | these days | nowadays | used to
    | after all
    | switched | moved | migrated | stopped | quit | gave up | given up | started | changed | sold
    | outgrown
    | (?:forget|scratch|ignore) (?:that|what) | go back | correction
    | jetzt | mehr | wieder | maintenant | d[ée]sormais | ne \w+ plus | n'\w+ plus | ahora | ya no
    | agora
    | j[áa] n[ãa]o | adesso | pi[ùu] | niet meer | weer | voortaan | теперь | больше не | снова
""")
_UNSPACED_CHANGE = LazyPattern("不再|[现現]在|已[经經]|改[用成]|もう|今は|やめ")
_AGAINST = either("""
    not | no | never | hate | dislike | avoid | detest | despise | loathe | refuse | stop | aversion
    | allergic
    | over | than | instead of
""")
_FOR = "(?:but|prefer|only|always|love|like|enjoy)"
_TURN = LazyPattern(rf"\b(?:(?P<against>{_AGAINST}(?: to| \w+ to)?(?: {_FOR})?)|{_FOR})\b")
# as in "my favourite colour is"
_GIVES_A_VALUE = LazyPattern(r"\b(?:my|our|the) ((?:\w+ ){1,3}?)(?:is|are) ")
_NUMBER = re.compile(r"\d")


class Claim(NamedTuple):
    subject: frozenset[str]  # stems
    specific: frozenset[str]  # of these, those that name less than a topic
    rejected: frozenset[str]  # and those that it speaks against
    settings: frozenset[str]
    topics: frozenset[str]
    is_change: bool  # it says that something is different now
    names_animal_food: bool
    keys: frozenset[str]  # two claims can clash only if they share one


class Retractions:
    """Among texts in the order in which they were said, each known by its position."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._claims = [_claim_of(text) for text in texts]

    def of(self, position: int) -> Iterator[int]:
        """The later ones that may take it back, the newest first."""
        earlier = self._claims[position]
        for other in range(len(self._claims) - 1, position, -1):
            later = self._claims[other]
            if not earlier.keys.isdisjoint(later.keys) and _may_take_back(later, earlier):
                yield other


def _may_take_back(later: Claim, earlier: Claim) -> bool:
    if not later.settings.isdisjoint(earlier.settings):
        return True
    if _is_against_diet(later, earlier) or _is_against_diet(earlier, later):
        return True
    shared = later.subject & earlier.subject
    if later.is_change:
        # "I switched to Foo" names nothing that it replaces.
        is_vague = not later.settings and not later.topics.isdisjoint(earlier.topics)
        return bool(shared) or is_vague
    if 2 * len(shared) > min(len(later.subject), len(earlier.subject)):
        return True
    disputed = shared & (later.rejected ^ earlier.rejected)
    return not disputed.isdisjoint(later.specific)


def _is_against_diet(one: Claim, other: Claim) -> bool:
    return one.names_animal_food and "diet" in other.settings


@lru_cache(maxsize=4096)
def _claim_of(text: str) -> Claim:
    said = spelt_out(text[:MAX_READ])
    gist = gist_of(text)
    subject = frozenset(word for word in gist.stems if not _NUMBER.match(word))
    settings = {name for name, words in _SETTINGS.items() if _has_word(words, said)}
    settings |= {name for name, words in _UNSPACED_SETTINGS.items() if re.search(words, said)}
    settings |= set(_GIVES_A_VALUE.findall(said))
    names_animal_food = _has_word(_ANIMAL_FOOD, said)
    topics = frozenset(topic for topic, share in gist.topics.items() if share > 0.5)
    keys = {*subject, *settings, *topics}
    if names_animal_food:
        keys.add("diet")
    return Claim(
        subject=subject,
        specific=subject - lexicon().broad,
        rejected=_rejected(said),
        settings=frozenset(settings),
        topics=topics,
        is_change=_has_word(_CHANGE, said) or bool(_UNSPACED_CHANGE.search(said)),
        names_animal_food=names_animal_food,
        keys=frozenset(keys),
    )


def _rejected(said: str) -> frozenset[str]:
    """The stems from each "not" or "hate" up to the next "but" or "prefer"."""
    turns = list(_TURN.finditer(said))
    ends = [*(turn.start() for turn in turns), len(said)][1:]
    stretches = zip(turns, ends, strict=True)
    parts = [said[turn.end() : end] for turn, end in stretches if turn["against"]]
    if re.search(r"\b(?:makes?|gives?) me\b", said):
        parts = [said]
    return gist_of(" ".join(parts)).stems


def _has_word(words: str, said: str) -> bool:
    return _as_words(words).search(said) is not None


@cache
def _as_words(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b{either(words)}\b")
