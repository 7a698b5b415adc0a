"""Mail: who wrote to whom, what they wrote, and the names of the attachments."""

import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from html import unescape

import webencodings

from dume.core.decoding import NotTextError, decode, unix_lines, whole_characters
from dume.intake.readers.blocks import Blocks
from dume.intake.readers.document import Document
from dume.intake.readers.mime import parse_message
from dume.intake.readers.web.page import add_html

_SHOWN_HEADERS = ("Subject", "From", "Reply-To", "To", "Cc", "Bcc", "Date")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_SOFT_BREAK = re.compile(r"(?<!\n--) \n(?![>\n]) ?")
_ENCODED_WORD = r"=\?[^?\s]++\?[bBqQ]\?[^?]*+\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?: ?{_ENCODED_WORD})*+")
_WORD = re.compile(r"\w+")


def read_mail(data: bytes) -> Document:
    message = parse_message(data)
    mail = _Mail()
    if subject := _unfolded(message.get("Subject", "")):
        mail.blocks.enter(0, subject)
    mail.add_message(message)
    return mail.blocks.document("eml", mail.notes)


class _Mail:
    def __init__(self) -> None:
        self.blocks = Blocks()
        self.notes: dict[str, None] = {}

    def add_message(self, message: Message) -> None:
        for name in _SHOWN_HEADERS:
            for value in message.get_all(name, ()):
                self.blocks.add(f"{name}: {_unfolded(value)}")
        self._add_part(message)

    def _add_part(self, part: Message) -> None:
        kind = part.get_content_type()
        if kind in _ENCRYPTED:
            self.notes["its text is encrypted or sealed, so only its headers were read"] = None
        elif kind == "multipart/alternative" and part.is_multipart():
            self._add_best(_children(part))
        elif part.is_multipart():
            if name := _file_name(part):
                self.blocks.add(f"Attachment: {name}")
            add = self.add_message if kind.startswith("message/") else self._add_part
            for child in _children(part):
                add(child)
        elif not _is_body(part):
            self.blocks.add(f"Attachment: {_file_name(part) or kind}")
        elif kind == "text/html":
            add_html(self.blocks, self._text(part))
        else:
            self.blocks.add(self._plain_text(part))

    def _add_best(self, versions: list[Message]) -> None:
        """Mail programs show the HTML. The plain version counts only if it says something else."""
        inner = [part for each in versions if each.is_multipart() for part in _children(each)]
        bodies = filter(_is_body, [*versions, *inner])  # HTML may be bundled with its pictures
        pages = [self._text(part) for part in bodies if part.get_content_type() == "text/html"]
        shown = set(_WORD.findall(unescape(" ".join(pages)).lower()))
        for version in versions:
            if version.get_content_type() == "text/plain" and pages:
                words = _WORD.findall(self._text(version).lower())
                if 2 * sum(word in shown for word in words) > len(words):
                    continue
            self._add_part(version)

    def _plain_text(self, part: Message) -> str:
        text = unix_lines(self._text(part))
        if str(part.get_param("format")).lower() == "flowed":
            drops_space = str(part.get_param("delsp")).lower() == "yes"
            text = _SOFT_BREAK.sub("" if drops_space else " ", text)
        return text.strip("\n")

    def _text(self, part: Message) -> str:
        data = part.get_payload(decode=True)
        if not isinstance(data, bytes):
            return ""
        if (text := _as_declared(data, part.get_content_charset())) is not None:
            return text
        try:
            decoded = decode(data)
        except NotTextError:
            self.notes["a part that claims to be text is binary, and was left out"] = None
            return ""
        self.notes |= dict.fromkeys(decoded.notes)
        return decoded.text


def _children(part: Message) -> list[Message]:
    return [child for child in part.get_payload() if isinstance(child, Message)]


def _is_body(part: Message) -> bool:
    if part.is_multipart() or part.get_content_disposition() == "attachment":
        return False
    # A multipart that has lost its boundaries still holds the words.
    is_broken = part.get_content_maintype() == "multipart"
    return is_broken or part.get_content_type() in ("text/plain", "text/html")


def _file_name(part: Message) -> str:
    return whole_characters(_unfolded(part.get_filename() or ""))


def _as_declared(data: bytes, charset: str | None) -> str | None:
    """None if no charset is named, or the bytes belie it. Labels mean what they do in a browser."""
    encoding = webencodings.lookup(charset) if charset and "ascii" not in charset else None
    if encoding is None or encoding.name == "replacement":
        return None
    try:
        return str(encoding.codec_info.decode(data)[0]).removeprefix("\ufeff")
    except UnicodeError:
        return None


def _unfolded(header: str) -> str:
    """With its encoded words, such as `=?utf-8?q?R=C3=A9?=`, spelt out."""
    return " ".join(_ENCODED_WORDS.sub(_spelt, " ".join(header.split())).split())


def _spelt(words: re.Match[str]) -> str:
    with suppress(HeaderParseError, NotTextError):
        pieces = []
        for data, charset in decode_header(words[0]):
            text = data if isinstance(data, str) else _as_declared(data, charset)
            pieces.append(decode(data).text if text is None else text)
        return "".join(pieces)
    return words[0]
