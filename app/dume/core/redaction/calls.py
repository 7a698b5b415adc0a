"""Calls that take a secret at a known place: `auth=("ana", "x")`, `smtp.login("ana", "x")`."""

from collections.abc import Iterator, Sequence

from dume.core.redaction.code import ARGUMENT
from dume.core.redaction.literals import Literal, string_at
from dume.core.redaction.mentions import Mention
from dume.core.redaction.names import PASSWORD
from dume.core.redaction.scanning import Cue, Pattern, Secret
from dume.core.redaction.values import could_be_password

_OPENS = r" ?\("
CUES = (
    Cue("uth", after="a", followed_by=r"""(?:enticat\w++)?["']? ?[=:]? ?[(\[]"""),
    Cue("gin", followed_by=f"(?:(?<=login)|(?<=wifi.begin)){_OPENS}"),
    Cue("gin ", after="sp_addlo"),
    Cue("credential", followed_by=r"s?\("),
    Cue("basic(", after="."),
    Cue("connect", followed_by=f"(?:(?<=sqli_connect)|(?<=sql_connect)|(?<=tconnect)ion){_OPENS}"),
    *(Cue("connect", after, _OPENS) for after in ("mysql.", "mysqldb.", "mssql.", "dbi->")),
    Cue("sequelize", followed_by=_OPENS),
    Cue("pdo", followed_by=_OPENS),
    Cue("ysqli", after="m", followed_by=_OPENS),
    Cue("pw", followed_by=r"(?:_set)?\("),
    Cue("pt.hash", after="bcry"),
    Cue("password_hash("),
    Cue("code(", followed_by=r"(?:(?<=jwt.encode\()|(?<=jwt.decode\())"),
    Cue("gn(", after="jwt.si"),
    Cue("create_", followed_by=r"(?:super)?user\("),
)
# By how many arguments come before the secret.
_CALLEES = (
    Pattern(r"(?i)(?:hashpw|checkpw|bcrypt\.hash(?:sync)?|password_hash)\Z"),
    Pattern(
        r"(?i)(?:(?:\b|(?:basic|digest|ntlm|proxy|http|password|plain|login)_?)auth(?:enticat\w++)?"
        r"|login|credentials?|(?:tokens|credentials)\.basic|pw_set|wifi\.begin|jwt\.(?:sign|encode|decode))\Z"
    ),
    Pattern(r"(?i)(?:connect(?:ion)?|\bpdo|\bmysqli|sequelize|create_(?:super)?user)\Z"),
)
_CALL = Pattern(r"""([\w.]*+)(?:["']? ?[=:]? ?[(\[]\s*+| (?='))""")
_SKIPPED = Pattern(rf"{ARGUMENT},\s*+")
# A third string means that these are a list of names.
_ONE_MORE_STRING = Pattern(r"""["'],\s*+["']""")
_SCHEMES = frozenset({"basic", "digest", "bearer", "oauth", "ntlm", "plain", "login", "token"})


def call_secrets(text: str, places: Sequence[int]) -> Iterator[Secret]:
    for place in places:
        call = _CALL.match(text, place, place + 100)
        if call is None:
            continue
        for skipped, callee in enumerate(_CALLEES):
            literal = None
            if callee.before(text, call.end(1), 40):
                literal = _argument_after(text, call.end(), skipped)
            if literal is None or (skipped == 1 and _ONE_MORE_STRING.match(text, literal.end)):
                continue
            if _is_password(literal):
                yield literal.secret(text, "password")


def _argument_after(text: str, position: int, skipped: int) -> Literal | None:
    for _ in range(skipped):
        earlier = _SKIPPED.match(text, position, position + 400)
        if earlier is None:
            return None
        position = earlier.end()
    return string_at(text, position)


def _is_password(literal: Literal) -> bool:
    value = literal.value
    if value.lower() in _SCHEMES or not Mention("", 0, 0, PASSWORD).holds(literal):
        return False
    return value == "secret" or could_be_password(value)
