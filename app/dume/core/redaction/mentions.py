"""Where a text mentions the name of a secret."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dume.core.redaction import languages
from dume.core.redaction.labels import repeats_name
from dume.core.redaction.literals import Literal
from dume.core.redaction.names import (
    ACCOUNT,
    LONGEST_NAME,
    OTHER_NAME,
    OWNER,
    PASSWORD,
    PERHAPS_PASSWORD,
    SecretName,
    secret_name,
)
from dume.core.redaction.scanning import Cue, Pattern, any_of
from dume.core.redaction.values import (
    MARKER_START,
    NAMES_A_SECRET,
    is_template,
)

_WORD_END = r"(?![a-z])"
_STAGE_END = rf"(?:prod|dev|test|live|value)?{_WORD_END}"
_LONG_VALUE = r"""[^\w\n]{1,8}+(?:(?:is|was|str)\W{1,4}+)?[\w+/=.~%-]{16}"""
CUES = (
    Cue("passw"),
    Cue("passphrase"),
    Cue("passcode"),
    # Not Python's statement, nor the verb.
    Cue("pass", followed_by=r"""(?:(?<=\wpass)|(?<=-pass))(?![a-z])|[ _]phrase|\d"""),
    Cue(
        "pass", followed_by=r"""\\?["'*]*+ *+[:=>|,/]|(?<=<pass) | (?:is|was|for) | [a-z]*+[\d@$]"""
    ),
    Cue("pw", followed_by=f"d?{_WORD_END}"),
    Cue("psw", followed_by=f"d?{_WORD_END}"),
    Cue("psk", followed_by=_WORD_END),
    Cue("pin", followed_by=r"(?<![a-z]pin)(?:code)?(?![a-z])[^\n\d]{1,40}+\d{4}"),
    Cue("cret", after="se", followed_by=_STAGE_END),
    Cue("cred", followed_by=f"(?:entials?|s){_WORD_END}"),
    Cue(
        "key",
        followed_by=rf"(?:(?<=[\w-]key)|(?<=(?:pi|ss|et|se|ce|te|fi|pa|a2|rk) key)){_STAGE_END}",
    ),
    Cue("key", followed_by=f"{_LONG_VALUE}| for |-data|material| content"),
    Cue("key", followed_by=r"""(?<=[a-z] key)(?:["'*`]*+ ?[:=]| is\b| was )"""),
    Cue("ken", after="to", followed_by=_STAGE_END),
    Cue("kie", after="coo", followed_by=_LONG_VALUE),
    Cue("uth", after="a", followed_by=f"(?:orization)?{_LONG_VALUE}|(?<=masterauth)"),
    Cue("sess", followed_by=f"(?:ion)?(?:[_ -]?id)?(?:{_LONG_VALUE}| cookie)"),
    *languages.LATIN_CUES,
)

_LETTER = r"[0-9A-Za-z_À-ɏḀ-ỿ]"
_NAME_BACKWARDS = Pattern(rf"(?:{_LETTER}|[.-])*+")
_NAME_REST = Pattern(
    rf"(?i:kata sandi|pass phrase|key content|pin (?:code|number)|session (?:id|cookie)"
    rf"|{_LETTER}*+)(?:-{_LETTER}++)*+(?:\.(?:prod|dev|test|value|key|\d)\b)?"
)
_FIRST_WORDS = Pattern(
    rf"(?i)\b(?:mots? de|mật|{OWNER}|refresh|bearer|oauth|session|bot|wi-?fi|wpa2?|network) \Z"
)
_OF_AN_ACCOUNT = Pattern(rf"(?i)\b(?:{ACCOUNT}|wi-fi|prod|staging) \Z")
_HAS_FIRST_WORDS = frozenset({"key", "token", "passe", "khẩu"})
_UNCUED_NAME = Pattern(f"{languages.OTHER_NAMES}|{languages.ACCENTED_NAMES}")
_TEST_NAME = Pattern(r"[: ](?!=| ?=|\W{0,3}(?:is |was )?\W?[A-Za-z0-9]{16})")
_STRETCH = 200
_LETTER_AND_DIGIT = Pattern(r"[0-9](?:[A-Za-z]|(?<=[A-Za-z].))")
_AFTER_LOGIN = Pattern(
    r"(?i)(?:\b(?:user(?: ?name| id)?|uid|login|e-?mail|account)"
    r"|(?:\b|log)[io]n (?:\w++ \S++ )?as|\bconnect as)"
    r"""["'*]*+(?: is |\s*+[:=]\s*+|\s++)(?!(?:and|or|with|the|an?|name|for|to|by|via|using)\s)"""
    r"""[^\s,;]{1,80}(?<![.!?])[\s,;/|*{-]++(?:(?:and|with|using|the) )*+["']?\Z""",
    hints=("user", "uid", "login", "mail", "account", " as "),
)
_KIND_OF_PASS = any_of(
    """
    boarding ski lift bus rail train metro travel transit parking museum festival park day week
    weekly monthly annual season first second third 1st 2nd 3rd final single forward backward render
    """
)
_OTHER_PASS = Pattern(rf"(?i)\b{_KIND_OF_PASS}[ _-]?pass\Z")
_FIGURE = Pattern(
    r"""[\\"'*]*+(?: ?[:=]\**+| is| was) ?\\?["']?"""
    r"""(?:[A-Z]{1,3}+-?\d++[A-Z]?|[$€£]?\d[\d.,]*+[A-Za-zµ]{0,3}+(?:/[a-z]++)?)(?![^\s\\"'.,;)])"""
)
_VARIABLE = Pattern(
    r"[A-Z]++(?:_[A-Z]++)++|[a-z]++_(?:key|token)|[a-z]++(?:Key|Token)|[Xx](?:-[A-Za-z]++)++"
)


class Mention(NamedTuple):
    """A secret's name in a text."""

    name: str
    start: int
    end: int
    secret: SecretName

    def holds(self, literal: Literal) -> bool:
        """Whether a value that the grammar gives to this name is a secret."""
        return self.secret.holds(literal.value) and not self._is_label(literal.value)

    def _is_label(self, value: str) -> bool:
        """`PASSWORD = "Enter your password"` and `API_KEY = "api_key"` hold words about one."""
        if is_template(value) or repeats_name(self.name, value):
            return True
        if " " in value and NAMES_A_SECRET.search(value):
            return value[0].isupper() or value.rstrip().endswith(":")
        if len(value) > LONGEST_NAME:
            return False
        if _VARIABLE.fullmatch(value) or (value.istitle() and value.rstrip(": ").isalpha()):
            return secret_name(value.rstrip(": ")) is not None
        return False

    def follows_login(self, text: str) -> bool:
        return _AFTER_LOGIN.before(text, self.start) is not None


def uncued_names(text: str, sketch: bytes) -> Iterator[int]:
    """The places of names that the sketch cannot show, from the stretches that go beyond ASCII."""
    start = -1 if text.isascii() else sketch.find(b"?")
    while start >= 0:
        for found in _UNCUED_NAME.finditer(text, start, start + _STRETCH + LONGEST_NAME):
            yield found.start()
        start = sketch.find(b"?", start + _STRETCH)


def mentions(text: str, places: Sequence[int]) -> Iterator[Mention]:
    end = 0
    for place in places:
        if place < end:
            continue
        start, end = _name_around(text, place)
        name = text[start:end]
        secret = secret_name(name)
        if secret is None or text.endswith(f"{MARKER_START}:", 0, start):
            continue
        mention = Mention(name, start, end, secret)
        if not _may_have_a_value(text, mention) or _is_another_pass(text, mention):
            continue
        if secret == PERHAPS_PASSWORD and _is_plainly_a_password(text, mention):
            mention = mention._replace(secret=PASSWORD)
        yield mention


def _is_plainly_a_password(text: str, mention: Mention) -> bool:
    if mention.name in ("--pass", "-pw", "--pw", "--pwd") or text.endswith("<", 0, mention.start):
        return True
    if mention.name == "PASS" and text.startswith("=", mention.end):
        return True
    if mention.name.lower() in ("pw", "pwd") and _OF_AN_ACCOUNT.before(text, mention.start, 14):
        return True
    is_mine = text.endswith(("my ", "My ", "mi ", "Mi "), 0, mention.start)
    return is_mine or mention.follows_login(text)


def _may_have_a_value(text: str, mention: Mention) -> bool:
    if mention.name == "PASS":  # mostly a test's result
        return _TEST_NAME.match(text, mention.end) is None
    if mention.secret.certain or mention.secret.kind in ("password", "pin"):
        return True
    # Most mentions are of a bare `key` or `token`, with nothing random anywhere near.
    return _LETTER_AND_DIGIT.search(text, mention.end, mention.end + 200) is not None


def _is_another_pass(text: str, mention: Mention) -> bool:
    """A ticket or a round of work, with its number, price or time."""
    if not mention.name.lower().endswith("pass") or not _FIGURE.match(text, mention.end):
        return False
    return _OTHER_PASS.before(text, mention.end, 20) is not None


def _name_around(text: str, place: int) -> tuple[int, int]:
    if text[place] > "ɏ" and (other := OTHER_NAME.match(text, place)):
        return other.span()
    backwards = text[max(0, place - LONGEST_NAME) : place][::-1]
    start = place - next(_NAME_BACKWARDS.finditer(backwards)).end()
    end = next(_NAME_REST.finditer(text, place, place + LONGEST_NAME)).end()
    if text.endswith("${", 0, start) and text[start:place].isupper() and "-" in text[place:end]:
        end = text.index("-", place)  # a default follows
    if text[start:end].lower() in _HAS_FIRST_WORDS:
        first = text.endswith(" ", 0, start) and _FIRST_WORDS.before(text, start, 14)
        if first:
            start = first.start()
    return start, end
