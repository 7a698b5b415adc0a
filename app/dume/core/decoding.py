"""Bytes to text, for every file and stream that a user hands to Dume."""

import re
from typing import NamedTuple

_PRINTABLE_ASCII = bytes(range(0x20, 0x7F)) + b"\t\n\r"

_CONTROL = re.compile(rb"[\x00-\x1f]")

# Control codes that logs and exports hold, and that chardet takes for signs of a binary file:
# colours, bells, backspaces and field separators. The escapes of ISO-2022-JP must stay.
_CONTROLS_IN_TEXT = re.compile(rb"[\x01\a\x08\x0e\x0f\x1a-\x1f](?<!\x1b(?=\$|\([BJI](?!\x1b\[)))")


class Decoded(NamedTuple):
    text: str  # without a byte-order mark, and with its line ends as they were
    encoding: str  # the name of a Python codec
    guessed: bool  # it is not Unicode, so its letters may have been misread

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.guessed:
            return ()
        name = re.sub(r"^cp(?=125)", "Windows-", self.encoding)
        return (f"not UTF-8, so read as {name}; if it is in another code page, save it as UTF-8",)


class NotTextError(ValueError):
    pass


def decode(data: bytes) -> Decoded:
    """A character that is cut short becomes U+FFFD."""
    # chardet would say the same, but only after loading its models and naming the language.
    unusual = data.translate(None, _PRINTABLE_ASCII)
    if not unusual:
        return Decoded(data.decode(), "utf-8", guessed=False)

    import chardet

    has_controls = _CONTROL.search(unusual)
    encoding = chardet.detect(
        _CONTROLS_IN_TEXT.sub(b" ", data) if has_controls else data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data),
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise NotTextError("it is binary, not text")
    guessed = not encoding.startswith("utf") and not data.isascii()
    return Decoded(data.decode(encoding, "replace"), encoding, guessed)


def unix_lines(text: str) -> str:
    if "\r" not in text:
        return text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def whole_characters(text: str) -> str:
    """Escapes spell an emoji as two halves. A half that stands alone cannot be stored."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
