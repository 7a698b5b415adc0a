"""Secrets in plain speech: "my password for mail is x", "use x as the password".

The word in a password's place goes if it looks like one. A plain word goes only where the sentence
leaves no doubt: it ends its clause, and is nothing that people say of a password.
"""

import re
from collections.abc import Iterator

from dume.core.redaction.english import is_everyday
from dume.core.redaction.literals import Literal
from dume.core.redaction.mentions import Mention
from dume.core.redaction.names import PASSWORD, is_foreign
from dume.core.redaction.scanning import Pattern, Secret, any_of, line_start
from dume.core.redaction.speech import REACH, looks_secret, sentence_end, word_at
from dume.core.redaction.values import (
    EXPRESSION,
    MARKER_START,
    could_be_password,
    is_joined_passphrase,
    is_technical,
    looks_like_password,
    looks_random,
    passphrase_end,
)

_IN_CODE = Pattern(r"""[(\[=)\]]|\.\w| = |["'][,:)\]]|, \w++[,=)]""")

_FILLER = any_of("now still just actually currently probably simply literally always either like")
_CHANGED = r"(?:changed?|(?:re)?set|updated?|switch(?:ed)?|rotated?|defaults?)"
_LINK = Pattern(
    r"(?i)(?:(?P<verb>['’]s| (?:is|was|are|remains|becomes|says|reads"
    r"|(?:will|should|would|must|might) be))"
    rf"(?: {_FILLER}| something| been)*+(?: {_CHANGED} to| this| as follows)?(?: ?[:,]|\.\.\.)?"
    rf"|(?:(?: (?:has|have|had) been| got)? {_CHANGED} to"
    r"|(?P<preposition>(?: back)? to| as| from(?= \S++ to ))):?"
    r"|(?P<sign> ?:(?:\*\*)?| ?=| [-–—]| ?(?:->|=>|→)))[ \t]++"
)
_QUALIFIER = Pattern(
    r"(?i)[*`]*+(?:,? \([^()]*+\)|(?: (?:for|to|of|on|at|in|from|that|which|i|we|you|they|s?he"
    r"|here|there|now|today|again|btw|used)\b|,? by the way)[^;()]*+(?:\([^()]*+\))?)?[*`]*+"
)
_OTHER_CLAUSE = Pattern(r"(?i), |\b(?:and|but|if|when|because|so|is|was|are|where|whose|or)\b")
_CHANGE_BEFORE = Pattern(rf"(?i)\b(?:{_CHANGED}|changing|(?:re)?setting) (?:\S++ ){{0,4}}\Z")
# A bare "your password" mostly opens advice or an error.
_OWNED = Pattern(
    r"(?i)(?:\b(?:my|our|his|her|their|the|your [\w-]++)|\w['’]s) (?:[\w.-]++ ){0,3}\Z"
)
_CLAUSE_END = Pattern(
    r"""(?i)[.!?,;)"'”]*+[ \t]*+(?:[\r\n]|\\n|\Z)|[.!?,;)"'”]++[\s}\]]| [-–—(]"""
    r"| (?:and|but|so|if|please|btw|now|thanks|lol|by the way|in case|i think)\b"
    r"| (?:yesterday|today|tonight|earlier|(?:this|last) \w++|on \w+day)(?:[.!,]|\s*+(?:\n|\Z))"
)

_IT_IS = Pattern(
    r" (?:[Ii]t(?:['’]?s| is| was| should be)|(?:new|old|current) one(?:['’]s| is| was)"
    rf"|{_CHANGED} it to)(?: {_FILLER})*+:? ++"
)
_GAP = Pattern(r", | \(| ")
_WITH_THE = Pattern(r"(?i)\b(?:(?:with|using) the|(?:use|try)(?: the)?) \Z")
_ALTERNATIVE = Pattern(r"""["'`*]*+,? (?:or|and|to|not|instead of|and then) """)
_NEXT_LINE = Pattern(
    r"(?i)[^\n.]{0,60}?(?:(?:[:：]|\bis)\**+[ \t]*+\r?\n(?:\s*+```\w*+\r?\n)?\s{0,20}+(?:[-*>] )?"
    r"|\?\s{1,4}+(?:\w{1,12}+: )?)"
)
_SPACE = r"(?: *+\r?\n[ >]*+| ++)"
_ASIDE = r"(?:,(?: [A-Za-z]++){1,3},)?"
_BROKEN_LINK = Pattern(
    rf"(?:{_SPACE}(?:for|to|of|on)(?:{_SPACE}[\w'@-]++){{1,5}}?)?"
    rf"{_ASIDE}{_SPACE}(?:is|was)(?:{_SPACE}now)?{_ASIDE}{_SPACE}(?!\S++ = )"
)
_BELOW_LABEL = Pattern(r"(?<![^\n])Password[ \t]*+\r?\n")

_AS_THE = Pattern(
    r" (?:(?P<as>as)|for|is|was|(?P<asks>(?=an? ))) ?"
    r"(?:(?P<whose>the|my|our|your|his|her|their|an?) (?:[\w'-]++ ){0,2})?(?<= )\Z"
)
_IS = Pattern(r"\b[Ii]s \Z")
_USE = Pattern(r"(?i)\b(?:use|using|used|try|enter|type|with) \Z")
_FOLLOWED_BY_NOUN = Pattern(r" (?!(?:for|to|on|in|at|and|when|if|of|now|please|too|but)\b)[a-z]")


def stated(text: str, mention: Mention) -> Secret | None:
    if _IN_CODE.match(text, mention.end):
        return None
    for place in (_after_link, _after_broken_link, _after_name, _further_on, _before):
        if literal := place(text, mention):
            return literal.secret(text, mention.secret.kind)
    return None


def alternatives(text: str, mention: Mention, secret: Secret) -> Iterator[Secret]:
    """The second in "it is x or y", and in "changed from x to y"."""
    link = _ALTERNATIVE.match(text, secret.end) if mention.name.isalpha() else None
    literal = link and word_at(text, link.end())
    if not (link and literal and looks_secret(mention, literal)):
        return
    if _CLAUSE_END.match(text, literal.end + literal.is_quoted) or " to " in link[0]:
        yield literal.secret(text, secret.kind)


def _after_link(text: str, mention: Mention) -> Literal | None:
    """After "is", "to" or a sign that belongs to the name."""
    end = sentence_end(text, mention)
    for link in _LINK.finditer(text, mention.end, end):
        between = text[mention.end : link.start()]
        if not _QUALIFIER.fullmatch(between) or (link["verb"] in ("'s", "’s") and between):
            continue
        if link["sign"] and link["sign"].strip(" *") in ":=" and not between.strip("*`"):
            return None  # an assignment, and judged as one
        if link["preposition"] and not _CHANGE_BEFORE.before(text, mention.start):
            continue
        if text.startswith(MARKER_START, link.end()):
            return None
        literal = word_at(text, link.end())
        if looks_secret(mention, literal):
            return literal
        if literal and not _OTHER_CLAUSE.search(between.removeprefix(", ")):
            plain = _plain(text, mention, literal, link)
            if plain:
                return plain
    return None


def _after_broken_link(text: str, mention: Mention) -> Literal | None:
    """Mail and PDFs break a line anywhere, and people put in an aside."""
    link = _BROKEN_LINK.match(text, mention.end, mention.end + REACH)
    literal = word_at(text, link.end()) if link and _is_spoken(mention) else None
    return literal if looks_secret(mention, literal) else None


def _plain(text: str, mention: Mention, literal: Literal, link: re.Match[str]) -> Literal | None:
    """A value that does not look like a password, if the sentence says that it is one."""
    value = literal.value
    if not mention.secret.certain or not mention.holds(literal) or is_foreign(mention.name):
        return None
    is_password = mention.secret.kind == "password"
    if not is_password and (link.start() > mention.end or not link["verb"]):
        return None
    if literal.is_quoted and text[literal.start - 1] in "`*":  # which may be code, or stress
        is_code = "_" in value or is_everyday(value) or EXPRESSION.match(value)
        return literal if is_password and not is_code else None
    if literal.is_quoted or (value.isdecimal() and len(value) >= 4):
        return literal
    if not is_password:
        return literal if looks_like_password(value) else None
    if mention.name.endswith("passwd"):  # mostly the program
        return None
    is_last_word = not _FOLLOWED_BY_NOUN.match(text, literal.end)
    if is_joined_passphrase(value) and is_last_word and not link["sign"]:
        return literal
    if link["sign"]:
        is_told = ":" in link["sign"] and literal.ends_line(text) and mention.name.isalpha()
    else:
        is_told = bool(_OWNED.before(text, mention.start, 60)) or _opens_line(text, mention)
    if not is_told:
        return None
    if end := passphrase_end(text, literal.start):
        return Literal(text[literal.start : end], literal.start, end, is_quoted=True)
    return literal if _is_plain_password(text, literal) else None


def _opens_line(text: str, mention: Mention) -> bool:
    """As in a note: "wifi password is x"."""
    before = text[line_start(text, mention.start) : mention.start]
    return before.count(" ") <= 1 and before.strip().lower() not in ("your", "if", "a", "no", "#")


def _is_plain_password(text: str, literal: Literal) -> bool:
    value = literal.value
    if not value.replace("-", "").replace("_", "").isalnum() or len(value) < 4:
        return False
    if is_technical(value) or (value.isupper() and "_" in value) or not could_be_password(value):
        return False
    return _CLAUSE_END.match(text, literal.end) is not None


def _after_name(text: str, mention: Mention) -> Literal | None:
    """With no verb, as in "try the password x"."""
    gap = _GAP.match(text, mention.end)
    literal = gap and word_at(text, gap.end())
    if not (gap and literal) or not (gap[0] == " " or _CLAUSE_END.match(text, literal.end)):
        return None
    value = literal.value
    if not _is_spoken(mention):
        is_secret = mention.secret.certain and gap[0] == " " and _is_random(value)
    elif looks_secret(mention, literal):
        is_secret = _is_elaborate(mention, literal)
    elif mention.secret != PASSWORD:
        is_secret = False
    elif value.isdecimal():
        is_secret = len(value) >= 5
    else:
        is_secret = _is_offered(text, mention, literal)
    return literal if is_secret else None


def _is_random(value: str) -> bool:
    return value.isalnum() and looks_random(value)


def _is_spoken(mention: Mention) -> bool:
    """Not a variable's name."""
    return mention.name.replace("-", "").replace(" ", "").isalpha()


def _is_offered(text: str, mention: Mention, literal: Literal) -> bool:
    """As in "connect with the password swordfish"."""
    is_last = literal.ends_line(text) or text.startswith(".", literal.end)
    if (
        not is_last
        or literal.value.endswith(("s", "tion", "ment"))
        or not _is_plain_password(text, literal)
    ):
        return False
    return _WITH_THE.before(text, mention.start, 30) is not None


def _further_on(text: str, mention: Mention) -> Literal | None:
    """Alone on the next line, in answer to a question, or after "it is"."""
    if not _is_spoken(mention):
        return None
    below = _NEXT_LINE.match(text, mention.end) or _BELOW_LABEL.match(text, mention.start)
    literal = below and word_at(text, below.end())
    if literal and literal.ends_line(text) and looks_secret(mention, literal):
        return literal
    said = mention.secret.certain and _IT_IS.search(text, mention.end, mention.end + REACH)
    literal = word_at(text, said.end()) if said else None
    return literal if looks_secret(mention, literal) else None


def _is_elaborate(mention: Mention, literal: Literal) -> bool:
    """With nothing but a space after "secret" or "pass", a short word is too often a name."""
    if mention.secret.kind == "pin":
        return mention.name.isupper()
    if mention.secret.kind == "password" and mention.secret.certain:
        return True
    if mention.name.lower() in ("pw", "pwd", "mdp"):
        return True
    if mention.name.lower() == "signing key":  # then its fingerprint
        return False
    return looks_random(literal.value) and mention.secret.kind != "session"


def _before(text: str, mention: Mention) -> Literal | None:
    """As in "use x as the password" and "x is my password"."""
    if not mention.secret.certain or _FOLLOWED_BY_NOUN.match(text, mention.end):
        return None
    found = _AS_THE.before(text, mention.start, 50)
    if found is None:
        return None
    earliest = line_start(text, found.start(), 100)
    start = max(earliest, text.rfind(" ", earliest, found.start()) + 1)
    literal = word_at(text, start)
    if literal is None or (found["asks"] is not None and not _IS.before(text, start, 4)):
        return None
    if looks_secret(mention, literal):
        return literal
    is_given = found["as"] and found["whose"] not in ("a", "an")
    if not (is_given and mention.secret.kind == "password" and mention.holds(literal)):
        return None
    is_word = literal.value.isalnum() and could_be_password(literal.value)
    return literal if is_word and _USE.before(text, start, 8) else None
