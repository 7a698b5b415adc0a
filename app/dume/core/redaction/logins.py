"""A user's name and password given as a pair, with no word for either."""

from collections.abc import Iterator, Sequence

from dume.core.redaction.literals import literal_at
from dume.core.redaction.scanning import Cue, Pattern, Secret, any_of
from dume.core.redaction.speech import word_at
from dume.core.redaction.values import (
    NAMES_A_SECRET,
    could_be_password,
    looks_like_password,
)

_A_PAIR = r"[^\n]{0,80}?(?:[/:]| and | with )"
CUES = (
    Cue("gin", after="lo", followed_by=rf"s?[ :*]{_A_PAIR}"),
    Cue("g in ", after="lo", followed_by=_A_PAIR),
    Cue("g in", after=" to lo"),
    Cue("gin", after=" to lo"),
    Cue("gged in ", after="lo", followed_by=_A_PAIR),
    Cue("gn in ", after="si", followed_by=_A_PAIR),
    Cue("cred", followed_by=rf"(?:entials|s)[ :*]{_A_PAIR}"),
    Cue("pass", followed_by=r"(?:(?<=/pass)|(?<=/ pass)|(?<=and pass))(?:word)?[ :*]"),
)
# Whom one signs in through, and what is said of a login.
_NO_USER = any_of(
    r"""
    google apple github gitlab microsoft facebook okta auth0 oauth2? saml2? sso oidc ldap
    error code status (?:broken|failing|working|slow|[a-z]+ed)(?=\swith)
    """
)
_PAIR = Pattern(
    r"(?i)[^\n.]{0,60}?(?:[:=]\**+|\b(?:is|are|with|as|using|use|in|login|creds|credentials)) ++"
    rf"(?!{_NO_USER}\b(?![@.]))"
    r"""["'`]?[\w.@+\\-]{1,60}+["'`]?(?: ?/ ?|:| and | with |, (?=\S++\.?(?:\n|\Z)))"""
)


_PAIR_BEFORE = Pattern(r"(?i)\b(?:use|try) [\w.@+-]++ ?[/:] ?(?=\S++ to lo\Z)")


def login_pairs(text: str, places: Sequence[int]) -> Iterator[Secret]:
    """As in "log in with ana / x"."""
    for place in places:
        pair = _PAIR.match(text, place) or _PAIR_BEFORE.before(text, place)
        literal = pair and word_at(text, pair.end())
        if not literal or "/" in literal.value or not looks_like_password(literal.value):
            continue
        if not NAMES_A_SECRET.search(literal.value) or "=" not in literal.value:
            yield literal.secret(text, "password")


_USER_AND = r"[\w.@-]{1,60}+[/:]"
_SETTING = rf"""["']?(?: ?[:=] ?| )["']?{_USER_AND}"""
SETTING_CUES = (
    Cue("uth", after="_a", followed_by=_SETTING),
    Cue("uth", after="stats a", followed_by=_SETTING),
)
_LOGIN_SETTING = Pattern(rf"(?i)uth{_SETTING}")
_KNOWN_USER = Pattern(r"\b(?:neo4j|admin|root|stats auth \S+)[/:]\Z")


def login_settings(text: str, places: Sequence[int]) -> Iterator[Secret]:
    """As in `NEO4J_AUTH=neo4j/x` and HAProxy's `stats auth ana:x`."""
    for place in places:
        setting = _LOGIN_SETTING.match(text, place)
        literal = setting and literal_at(text, setting.end())
        if not literal or literal.value.startswith("/"):
            continue
        if _KNOWN_USER.before(text, literal.start):
            is_password = could_be_password(literal.value)
        else:
            is_password = looks_like_password(literal.value) and "/" not in literal.value
        if is_password:
            yield literal.secret(text, "password")


_AFTER_ADDRESS = r"[a-z\d-]++(?:\.[a-z\d-]++)++ / "
ADDRESS_CUES = (Cue("@", followed_by=_AFTER_ADDRESS),)
_ADDRESS = Pattern(rf"(?i)(?<=\w)@{_AFTER_ADDRESS}(?![@+])")
_SHORTEST_AFTER_ADDRESS = 7  # a shorter word is more often a room or an extension


def address_logins(text: str, places: Sequence[int]) -> Iterator[Secret]:
    """As in "Netflix: ana@example.com / x"."""
    for place in places:
        address = _ADDRESS.match(text, place)
        literal = address and word_at(text, address.end())
        if not literal or len(literal.value) < _SHORTEST_AFTER_ADDRESS:
            continue
        if looks_like_password(literal.value):
            yield literal.secret(text, "password")
