"""Values under a secret's name that only repeat the name: translations and names of actions.

A weak password can be such a word too, so each rule asks for more than the word.
"""

from dume.core.redaction import languages
from dume.core.redaction.names import ACCOUNT, LONGEST_NAME
from dume.core.redaction.scanning import Pattern, any_of

_SPACED_WORD = f"password|{languages.LATIN_NAMES}|{languages.LABELS}".replace("_", "[ -]")
# Scripts beyond Latin may put no space between words.
_WORD = rf"(?:\b(?:{_SPACED_WORD})\b|{languages.OTHER_NAMES})"
_THE_WORD = Pattern(rf"(?i){_WORD}")
_CONFIRM = Pattern(rf"(?i)(?:{languages.CONFIRM})[^\W\d_]{{0,5}}")
_PHRASE = Pattern(r"(?:[^\x00-\x7f\d]|[A-Za-z' -])++")
_OF_A_FORM = Pattern(
    r"(?i)(?:\b|_)"
    + any_of("confirm repeat retype enter forgot new old current label wrong invalid")
    + "|confirm"
)
_ASKS_AGAIN = Pattern(r"(?i)confirm|repeat|retype")
# A form has these words too.
_OF_A_SERVER = Pattern(
    rf"(?i)(?:\b|_)(?!login|user|auth|account|email)(?:{ACCOUNT}|datasource|jdbc)[._-]?pass"
)
_ACTION = Pattern(r"(?:(?:@{0,2}[A-Za-z-]++/)++|\[[A-Za-z /]++\] )([A-Za-z_ -]++)")
_SEVERAL_WORDS = Pattern(r"[A-Za-z][_-][A-Za-z]|[a-z][A-Z]")
_BETWEEN_WORDS = Pattern(r"[_ -]")


def repeats_name(name: str, value: str) -> bool:
    if len(value) > LONGEST_NAME:
        return False
    return _is_translation(name, value) or _is_action(name, value)


def _is_translation(name: str, value: str) -> bool:
    """As in `"password": "Hasło"`. A label starts with a capital, if its script has any."""
    label = value.strip(" \xa0:：*?？.")
    if not _PHRASE.fullmatch(label) or label[0].islower():
        return False
    if name.isupper() or _OF_A_SERVER.search(name):
        return False
    if _THE_WORD.fullmatch(label):
        return True
    if _OF_A_FORM.search(name) and _THE_WORD.search(label):
        return True
    return bool(_ASKS_AGAIN.search(name) and _CONFIRM.fullmatch(label))


def _is_action(name: str, value: str) -> bool:
    """As in `SET_PASSWORD = "auth/setPassword"`."""
    action = _ACTION.fullmatch(value)
    own_name = name.rpartition(".")[2]
    if action is None or not _SEVERAL_WORDS.search(own_name):
        return False
    return _letters(action[1]) == _letters(own_name)


def _letters(name: str) -> str:
    return _BETWEEN_WORDS.sub("", name).lower()
