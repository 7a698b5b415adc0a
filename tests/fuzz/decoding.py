"""Any bytes are refused as binary or give text that can be stored, and UTF-8 is read as it is."""

from contextlib import suppress

from dume.core.decoding import NotTextError, decode

WORDS = ["\ufeff", "\r\n", "\0", "\x1b[0m", "\x1b$B", "\x1b(B", "~{", "+AGE-", "é", "語", "😀"]
WORDS += ['<meta charset="koi8-r">', "# coding: latin-1\n", '<?xml encoding="utf-16"?>']
_SAMPLES = {
    "cp1252": "Größe und Gewicht für das Café, später geändert.",
    "cp1251": "Мы выбрали эту базу данных для нового проекта.",
    "shift_jis": "東京で会議があります。資料を準備してください。",
    "iso2022_jp": "東京で会議があります。",
}


def prepare(_folder):
    unicode = [" ".join(_SAMPLES.values()).encode(name) for name in ("utf-8", "utf-16", "utf-32")]
    return [*unicode, *(text.encode(name) for name, text in _SAMPLES.items())], check


def check(data):
    with suppress(NotTextError):
        decode(data).text.encode()
    text = "".join(each for each in data.decode(errors="ignore") if each.isprintable())
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert decode(text.encode(encoding))[::2] == (text, False)
