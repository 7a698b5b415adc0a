"""Takes secrets out of text.

Only the secret is replaced, every line stays a line, and redacting twice changes nothing more.
A *finder* knows one family of secrets. It is shown only the places where one of its *cues* stands.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

from dume.core.comparing import normalised
from dume.core.redaction import (
    assignments,
    calls,
    code,
    commands,
    connections,
    foreign,
    formats,
    headers,
    kubernetes,
    lists,
    logins,
    manifests,
    mentions,
    names,
    sections,
    sentences,
    sql,
    tables,
    wrapping,
)
from dume.core.redaction.scanning import (
    Cue,
    Cues,
    Finder,
    Pattern,
    Secret,
    line_end,
    line_start,
    sketch_of,
)
from dume.core.redaction.values import MARKER_START

# Raise this in a release whose rules find more, with `READERS_VERSION` and `_PRESENT_RULES`.
EDITION = 2

# The ways in which a value may belong to a name. The first that fits has it.
_SHAPES = (
    assignments.assigned,
    assignments.option_value,
    manifests.element,
    manifests.paired_value,
    code.default_value,
    code.argument,
    assignments.set_without_operator,
    sql.password_clause,
    sentences.stated,
    foreign.stated_abroad,
)
_LINE_BREAKS = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_ALREADY_REDACTED = Pattern(r"""["']?(?: is|[ :=]*+) ?["']?\[REDACTED:""")
_MARKER = re.compile(re.escape(MARKER_START))
_ESCAPED_QUOTE = '\\"'
_CODE_AT_ESCAPE = Pattern(r"""(?<=\\")(?: \+ |\)|\$[A-Z_]++\\")|\\" \+ """)
_BETWEEN_WORDS = re.compile(r"[\s./:\\-]+")
_REACH = 2000
_MOST_PASSES = 4


def _named_secrets(text: str, places: Sequence[int]) -> Iterator[Secret]:
    mentioned = []
    last = Secret(0, 0, "")
    for mention in mentions.mentions(text, places):
        if last.start < mention.end <= last.end:  # the password was "secret"
            continue
        mentioned.append(mention)
        if _ALREADY_REDACTED.match(text, mention.end):
            continue
        for shape in _SHAPES:
            if secret := shape(text, mention):
                last = secret
                yield secret
                yield from sentences.alternatives(text, mention, secret)
                yield from wrapping.further_parts(text, secret)
                break
    yield from tables.table_secrets(text, mentioned)
    yield from tables.spaced_columns(text, mentioned)
    yield from tables.inserted(text, mentioned)
    yield from lists.listed_secrets(text, mentioned)


# Where two finders agree on a secret, the earlier one names its kind.
_FINDERS: dict[Finder, Sequence[Cue]] = {
    formats.provider_tokens: formats.TOKEN_CUES,
    formats.private_keys: formats.PEM_CUES,
    connections.url_secrets: connections.URL_CUES,
    headers.scheme_secrets: headers.SCHEME_CUES,
    _named_secrets: mentions.CUES,
    headers.cookie_secrets: headers.COOKIE_CUES,
    commands.command_secrets: commands.CUES,
    commands.yaml_command_secrets: commands.YAML_CUES,
    connections.dsn_secrets: connections.DSN_CUES,
    connections.pgpass_lines: connections.PGPASS_CUES,
    connections.statement_secrets: connections.STATEMENT_CUES,
    sql.identified_by: sql.CUES,
    calls.call_secrets: calls.CUES,
    logins.login_pairs: logins.CUES,
    logins.login_settings: logins.SETTING_CUES,
    logins.address_logins: logins.ADDRESS_CUES,
    sections.section_keys: sections.CUES,
    kubernetes.secret_data: kubernetes.CUES,
    manifests.sensitive_defaults: manifests.SENSITIVE_CUES,
}
_CUES = Cues(_FINDERS)


class Redacted(NamedTuple):
    text: str
    kinds: tuple[str, ...]


def redact(text: str) -> Redacted:
    """Replace each secret with `[REDACTED:kind]`; `kinds` lists each kind found, once."""
    kinds: dict[str, None] = {}
    for _ in range(_MOST_PASSES):
        secrets = _secrets(text)
        if not secrets:
            break
        text = _replaced(text, secrets)
        kinds |= dict.fromkeys(secret.kind for secret in secrets)
        # A marker changes what its neighbours look like, which can bring one more secret to light.
        if not any(map(_secrets, _around_markers(text))):
            break
    return Redacted(text, tuple(kinds))


def redact_value(key: str, value: str) -> Redacted:
    """As `redact`, but the whole value goes if the register's key names a secret."""
    redacted = redact(value)
    name = names.secret_name(key[-names.LONGEST_NAME :])
    if name is None or not name.holds(value):
        return redacted
    kind = redacted.kinds[0] if redacted.kinds else name.kind
    return Redacted(_marker(kind), (kind,))


def redact_under(key: str, value: str) -> Redacted:
    """As `redact_value`, for a key that is free text, such as a memory's `prod/db/password`."""
    if not key:
        return redact(value)
    return redact_value(_BETWEEN_WORDS.sub("_", normalised(key.strip().upper())), value)


def redact_part(text: str, start: int, end: int, more: Iterable[Secret] = ()) -> str:
    """A stretch of the text, without the secrets that the whole shows, or `more`."""
    secrets = _merged([*_secrets(text), *more])
    within = [
        Secret(max(each.start, start) - start, min(each.end, end) - start, each.kind)
        for each in secrets
        if each.start < end and each.end > start
    ]
    part = text[start:end]
    return redact(_replaced(part, within)).text if within else part


def redact_within(data: Any, key: str = "") -> Any:
    """Nested lists and dictionaries, in which each string goes by its own key."""
    if isinstance(data, str):
        # A field that is called `key` holds a record's name.
        return redact_value("" if key == "key" else key, data).text
    if isinstance(data, dict):
        return {
            redact_within(name): redact_within(each, name if isinstance(name, str) else "")
            for name, each in data.items()
        }
    if isinstance(data, list):
        return [redact_within(each, key) for each in data]
    return data


def _replaced(text: str, secrets: Sequence[Secret]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end, kind in secrets:
        pieces += text[position:start], _marker(kind), *_LINE_BREAKS.findall(text, start, end)
        position = end
    return "".join([*pieces, text[position:]])


def _around_markers(text: str) -> Iterator[str]:
    """Whole paragraphs, further to either side than any finder looks."""
    start = end = 0
    for marker in _MARKER.finditer(text):
        if marker.start() - _REACH > end:
            yield text[start:end]
            start = max(end, text.rfind("\n\n", end, marker.start() - _REACH))
        if marker.start() + _REACH > end:
            end = text.find("\n\n", marker.start() + _REACH)
            if end < 0:
                end = len(text) + _REACH
    yield text[start:end]


def _marker(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def _secrets(text: str) -> list[Secret]:
    found = _found(text)
    return _merged(secret for secret in found if _is_new(text, secret)) if found else []


def _merged(secrets: Iterable[Secret]) -> list[Secret]:
    """In order, with those that overlap made one."""
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, secret.end))
        else:
            merged.append(secret)
    return merged


def _is_new(text: str, secret: Secret) -> bool:
    """It neither starts nor ends within a marker."""
    for edge in (secret.start + 1, secret.end):
        opening = text.rfind(MARKER_START, max(0, edge - 40), edge + len(MARKER_START) - 1)
        if opening >= 0 and "]" not in text[opening:edge]:
            return False
    return True


def _found(text: str) -> list[Secret]:
    if not text.isascii():  # mail and web pages are full of spaces that do not break
        text = text.replace("\xa0", " ").replace("\u202f", " ")
    places = _places(text)
    if not places:
        return []
    found = [secret for secret in _found_at(text, places) if not _is_code(text, secret)]
    for start, line in _lines_at(text, sorted(chain(*places.values()))):
        if _ESCAPED_QUOTE in line:
            found += _found_in_string(line, start)
    return found


def _is_code(text: str, secret: Secret) -> bool:
    """Escaped quotes hide that this is code, as in `\\"Password: \\" + password`."""
    return _CODE_AT_ESCAPE.match(text, secret.start) is not None


def _lines_at(text: str, places: Iterable[int]) -> Iterator[tuple[int, str]]:
    end = 0
    for place in places:
        if place >= end:
            start = line_start(text, place, len(text))
            end = line_end(text, place, len(text))
            yield start, text[start:end]


def _found_in_string(line: str, offset: int) -> Iterator[Secret]:
    """Logs, notebooks and tool calls hold code as a JSON string, with its quotes escaped."""
    # Any other quote opens or closes the string, and is no part of the code.
    pieces = [piece.replace('"', "\n") for piece in line.split(_ESCAPED_QUOTE)]
    plain = '"'.join(pieces)
    after_quotes = list(accumulate(len(piece) + 1 for piece in pieces[:-1]))
    for start, end, kind in _found_at(plain, _places(plain)):
        if '"' not in plain[start:end]:
            shift = offset + bisect_right(after_quotes, start)
            yield Secret(start + shift, end + shift, kind)


def _places(text: str) -> dict[Finder, list[int]]:
    sketch = sketch_of(text)
    places = _CUES.places(sketch)
    for place in mentions.uncued_names(text, sketch):
        places.setdefault(_named_secrets, []).append(place)
    return places


def _found_at(text: str, places: dict[Finder, list[int]]) -> list[Secret]:
    found: list[Secret] = []
    for finder in _FINDERS:
        if finder in places:
            found += finder(text, sorted(places[finder]))
    return found
