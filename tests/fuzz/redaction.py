"""Redaction takes out only what it marks, keeps each line, and leaves nothing for a second pass."""

import re

from dume.core.redaction import redact, redact_value
from tests.core.test_secret_shapes import EVERY_SHAPE

WORDS = ["password", "secret", "API_KEY", "token", "Passwort", "密码", " is ", "=", ": ", " => "]
WORDS += ['"', "'", "`", '\\"', "\n", "\r\n", "\n  ", "\t", " | ", "://", "@", "Bearer ", " -p"]
WORDS += ["x7Kq29vLm4", "[REDACTED:", "]", "\u00a0", "\u2028", "İ", "</", ">", "${", " or "]
_MARKER_OR_BREAK = re.compile(r"\[REDACTED:[\w -]*\]|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def prepare(_folder):
    return [shape.replace("§", "x7Kq29vLm4").encode() for shape in EVERY_SHAPE], check


def check(data):
    text = data.decode(errors="ignore")
    clean, kinds = redact(text)
    assert bool(kinds) == (clean != text)
    assert len(f"{clean}.".splitlines()) == len(f"{text}.".splitlines())
    position = 0
    for kept in _MARKER_OR_BREAK.split(clean):
        position = text.index(kept, position) + len(kept)
    assert redact(clean).text == clean
    value = redact_value("DB_PASSWORD", text).text
    assert redact(value).text == value
