"""Redaction takes out only what it marks, keeps line breaks, and needs no second pass."""

import re

from dume.core.redaction import redact, redact_value
from tests.core.test_secret_shapes import EVERY_SHAPE

WORDS = ["password", "secret", "API_KEY", "token", "Passwort", "密码", " is ", "=", ": ", " => "]
WORDS += ['"', "'", "`", '\\"', "\n", "\r\n", "\n  ", "\t", " | ", "://", "@", "Bearer ", " -p"]
WORDS += ["x7Kq29vLm4", "[REDACTED:", "]", "\u00a0", "\u2028", "İ", "</", ">", "${", " or "]
_BREAK = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_MARKER_OR_BREAK = re.compile(rf"\[REDACTED:[\w -]*\]|{_BREAK.pattern}")


def prepare(_folder):
    return [shape.replace("§", "x7Kq29vLm4").encode() for shape in EVERY_SHAPE], check


def check(data):
    text = data.decode(errors="ignore")
    clean, kinds = redact(text)
    assert bool(kinds) == (clean != text)
    assert _BREAK.findall(clean) == _BREAK.findall(text)
    position = 0
    for kept in _MARKER_OR_BREAK.split(clean):
        position = text.index(kept, position) + len(kept)
    assert redact(clean).text == clean
    value = redact_value("DB_PASSWORD", text).text
    assert redact(value).text == value
