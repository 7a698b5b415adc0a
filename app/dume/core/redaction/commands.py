"""Secrets on command lines, where only the program tells what `-p` means."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from dume.core.redaction.english import FUNCTION_WORDS
from dume.core.redaction.scanning import Cue, Pattern, Secret, line_end, line_start
from dume.core.redaction.values import is_blank, is_technical, looks_like_password, looks_random


class _Program(NamedTuple):
    """Each field but the first is empty, or a way in which it takes a password."""

    name: str  # a regular expression, as are the options
    option: str = ""  # takes it as the next word, or joined to it
    joined: str = ""  # takes it only if joined to it
    login: str = ""  # takes a user's name and then it, as in `ana:x`
    place: int = 0  # it is the last of at least so many words that are no options


_PROGRAMS = (
    _Program(r"mysql\w*+|mariadb[\w-]*+|mycli|7z[ar]?|(?:un)?rar", joined="-p|-hp"),
    _Program(r"curl(?:\.exe)?", login=r"-[sSLkvifI]*[uU]|--(?:proxy-)?user"),
    _Program(r"https?(?= )|xh", login="-a|--auth"),
    _Program(r"smbclient|smbget|rpcclient|lftp|winexe", login="-[uU]|--user"),
    _Program(r"ab(?= -)", login="-[AP]"),
    _Program(r"sshpass", option="-p"),
    _Program(r"(?<!-)(?<=\w )login(?= )|twine|cf auth", option="-p"),
    _Program(r"mongo(?:sh|dump|restore|export|import|stat)?|cqlsh|cypher-shell|beeline", "-p"),
    _Program(r"(?i:psexec)\w*+|rdesktop|evil-winrm|ncftp\w*+|nats", option="-p"),
    _Program(r"(?:un)?lock-keychain|create-keychain", option="-p"),
    _Program(r"signtool", option="/p"),
    _Program(r"(?:redis|valkey|keydb)-(?:cli|benchmark)", option="-a"),
    _Program(r"sqlcmd|bcp|[iot]sql|mosquitto_[ps]ub|ipmitool|zip|unzip", option="-P"),
    _Program(r"ldap(?:search|add|modify|delete|whoami)|add-\w+-password", option="-w"),
    _Program(r"ldappasswd", option="-[wsa]"),
    _Program(r"slappasswd", option="-s"),
    _Program(r"ssh-keygen", option="-[NP]"),
    _Program(r"snmp(?:bulk)?(?:walk|get|set)", option="-[AXc]"),
    _Program(r"openssl (?:enc|aes[\w-]*+)", option="-[kK]"),
    _Program(r"openssl", joined="pass:"),
    _Program(r"[xw]freerdp3?", joined="/p:"),
    _Program(r"secret set", option="-b|--body|--value"),
    _Program(r"secretsmanager", option="--secret-string"),
    _Program(r"create secret", login="--from-literal"),
    _Program(r"htpasswd(?=.{0,80} -\w*b)|mosquitto_passwd(?=.{0,9} -b)", place=2),
    _Program(r"wpa_passphrase|add_user|change_password|authenticate_user|(?i:net user)", place=2),
    _Program(r"mc alias set", place=4),
    _Program(r"(?i:net use)(?=.{0,200}(?i:/u(?:ser)?:))|openssl passwd", place=1),
    _Program(r"(?i:ConvertTo-SecureString)(?=.{0,200}(?i:-AsPlain))", option="-String", place=1),
)
_PROGRAM = Pattern(
    r"(?<![\w.$-])(?<!--name )(?:"
    + "|".join(f"({each.name})" for each in _PROGRAMS)
    + r")(?![\w:/-])"
)
_AN_OPTION = r"""(?<=[ "']-.)"""
_A_VALUE = r"""(?: |["'](?:\S{4}|,\s++["']))"""
_A_LOGIN = r"""["', ]*+[\w.@+\\-]{0,64}+[:%,]"""
CUES = (
    Cue("-p", followed_by=_AN_OPTION),
    Cue("-hp"),
    *(Cue(f"-{letter}", followed_by=_AN_OPTION + _A_VALUE) for letter in "abknswx"),
    Cue("-u", followed_by=_A_LOGIN),
    Cue("curl", followed_by=r"(?:\.exe)? "),
    Cue("--", followed_by="user|proxy-user|auth|body|value|secret-string|from-literal"),
    Cue("-securestring"),
    Cue("p:", after=" /"),
    Cue("p ", after=" /"),
    Cue("-with-token"),
    Cue("cret create"),
    Cue("c alias set", after="m"),
    Cue("passwd", after="ht"),
    Cue("passwd", after="ch"),
    Cue("passwd", after="openssl "),
    Cue("-stdin"),
    Cue("pa_passphrase", after="w"),
    Cue("bitmqctl", after="rab"),
    Cue("use", after="net ", followed_by="r? "),
)

_WORD = Pattern(
    r"""(?:[ \t]++|[\\^`]\r?\n|(?<=["']),\s*+)++"""
    r"""((?:[^\s"'`|;&<>\\]|&(?=\w)|<[\w -]++>|\\[^\s"n]"""
    r"""|"[^"\n]*+"|'[^'\n]*+')(?:(?<!["'])[^\s"'`|;<>\\]|\\[^\s"n]|"[^"\s][^"\n]*+"(?!\w)"""
    r"""|'[^'\s][^'\n]*+'(?!\w))*+)"""
)
_MOST_WORDS = 40
_REACH = 1000
_CONTINUED = ("\\\n", "\\\r\n", "^\n", "^\r\n", " `\n", " `\r\n", '",\n', '",\r\n')
_PORTS = Pattern(r"[\d.]++(?::\d++)++(?:/\w++)?")
_USER_AND = Pattern(r"[^:%,=]*+[:%,=]")
_STAND_IN = Pattern(r"(?i)<.*|(?:my|the|new|user)?[_-]?(?:pass(?:word|wd)?|pwd|token|api_?key)")
_METAVARIABLE = Pattern(r"[A-Z_]*(?:PASS|PWD|TOKEN|SECRET|KEY)[A-Z_]*+")
_ELABORATE = Pattern(r"(?=.*[A-Z])(?=.*\d)|.*[!@#%^&*]|.*\d[a-z]+\d")
_CUT_SHORT = Pattern(r"[A-Za-z\d]{4,12}+\.\.\.")
_DATABASE = Pattern(r"[a-z]++(?:_[a-z\d]++)++(?!\S)|[a-z]++\d* [<>]")
_READS_INPUT = (
    r"(?:sudo(?: -\w++)*? -k?S|(?:sudo )?(?:chpasswd|passwd --stdin)|[^|\n]{0,200}--password-stdin"
    r"|gh auth login|\w++ secret create|(?i:ConvertTo-SecureString))"
)
_INPUT = r"""(?:"([^"\n]++)"|'([^'\n]++)'|([^\s"'|]++))"""
_PIPED = Pattern(
    rf"""(?:\b(?:echo(?: -\w++)?|printf(?: ["']%s["'])?) ++|(?=["']))"""
    rf"{_INPUT} *+\| *+{_READS_INPUT}"
)
_HERE_STRING = Pattern(rf"(?:sudo -k?S|chpasswd|--password-stdin)[^|<\n]{{0,200}}+<<< *+{_INPUT}")

YAML_CUES = (Cue("- ", followed_by=r"""["']?-[a-z]["']?\r?\n"""),)
_ITEMS_ABOVE = Pattern(r"(?m)(?:^ *+- \S++\r?\n)++ *+\Z")
_OPTION_AND_VALUE = Pattern(r"""- ["']?(?P<option>-\w)["']?\r?\n *+- (?P<value>\S{1,200}+)""")


class _Word(NamedTuple):
    text: str
    start: int

    def rest(self, skipped: int) -> "_Word":
        """What follows so many characters, without the quotes around it."""
        text = self.text[skipped:]
        if len(text) > 1 and text[0] in "\"'" and text[-1] == text[0]:
            return _Word(text[1:-1], self.start + skipped + 1)
        return _Word(text, self.start + skipped)


def command_secrets(text: str, places: Sequence[int]) -> Iterator[Secret]:
    end = 0
    for place in places:
        if place < end:
            continue
        start = max(end - 100, _command_start(text, place), 0)
        end = _command_end(text, place)
        for word in _passwords(text, start, end):
            # A card's register may end in the middle of one, which is then no stand-in.
            if _is_given(word.text) or _CUT_SHORT.fullmatch(text, word.start):
                yield Secret(word.start, word.start + len(word.text), "password")


def yaml_command_secrets(text: str, places: Sequence[int]) -> Iterator[Secret]:
    """A command with each word as an item of a YAML list."""
    for place in places:
        above = _ITEMS_ABOVE.before(text, place, 400)
        item = _OPTION_AND_VALUE.match(text, place)
        if not (above and item):
            continue
        value = _Word(item["value"], item.start("value")).rest(0)
        for _, program in _programs(text, above.start(), place):
            if re.fullmatch(program.option, item["option"]) and _is_given(value.text):
                yield Secret(value.start, value.start + len(value.text), "password")


def _command_start(text: str, place: int) -> int:
    start = line_start(text, place)
    while place - start < _REACH and text.endswith(_CONTINUED, 0, start):
        start = line_start(text, start - 1)
    return start


def _command_end(text: str, place: int) -> int:
    end = line_end(text, place, _REACH)
    while end - place < _REACH and end < len(text) and text.endswith(_CONTINUED, 0, end + 1):
        end = line_end(text, end + 1, _REACH)
    return end


def _is_given(value: str) -> bool:
    if is_blank(value) or value.startswith("-") or value.lower() in FUNCTION_WORDS:
        return False
    return not any(each.fullmatch(value) for each in (_PORTS, _STAND_IN, _METAVARIABLE))


def _programs(text: str, start: int, end: int) -> Iterator[tuple[re.Match[str], _Program]]:
    for found in _PROGRAM.finditer(text, start, end):
        yield found, _PROGRAMS[(found.lastindex or 0) - 1]


def _passwords(text: str, start: int, end: int) -> Iterator[_Word]:
    for found, program in _programs(text, start, end):
        words = list(islice(_words(text, found.end()), _MOST_WORDS))
        if found[0] == "sshpass":  # what follows is another program's
            words = words[:2]
        yield from _arguments(program, words)
    yield from _beside_a_user(text, start, end)
    if text.find("|", start, end) >= 0 or text.find("<<<", start, end) >= 0:
        yield from _from_input(text, start, end)


def _words(text: str, position: int) -> Iterator[_Word]:
    """To the end of the command, or to where a sentence goes on."""
    if text.startswith(('",', "',"), position):
        position += 1
    limit = position + _REACH
    while found := _WORD.match(text, position, limit):
        if found[1] in ("and", "with", "the", "but", "or", "is", "to", "#"):
            return
        yield _Word(found[1], found.start(1)).rest(0)
        position = found.end()


def _arguments(program: _Program, words: Sequence[_Word]) -> Iterator[_Word]:
    if program.option:
        yield from _values(program.option, words)
    if program.joined:
        yield from _joined(program.joined, words)
    if program.login:
        for value in _values(program.login, words):
            if user := _USER_AND.match(value.text):
                yield value.rest(user.end())
    if program.place:
        plain = [word for word in words if not word.text.startswith(("-", "/", "\\\\"))]
        files = [word for word in words if word.text.startswith("/") and "/" in word.text[1:]]
        if plain and len(plain + files) >= program.place and not plain[-1].text.endswith(":"):
            yield plain[-1]._replace(text=plain[-1].text.removesuffix(")"))


def _values(option: str, words: Sequence[_Word]) -> Iterator[_Word]:
    for index, word in enumerate(words):
        found = re.match(f"(?:{option})(?:=|$)|(?=-[^-])(?:{option})", word.text)
        if found is None:
            continue
        if found.end() < len(word.text):
            if not re.fullmatch(r"-pass\w*|-port|-auth\w*", word.text):  # a long option
                yield word.rest(found.end())
        elif index + 1 < len(words):
            yield words[index + 1]


def _joined(option: str, words: Sequence[_Word]) -> Iterator[_Word]:
    for index, word in enumerate(words):
        found = re.match(option, word.text)
        if found is None:
            continue
        yield word.rest(found.end())
        # After a space it is a database's name, unless someone has mistyped the command.
        if found.end() == len(word.text) and index + 1 < len(words):
            following = words[index + 1]
            if looks_like_password(following.text) and _ELABORATE.match(following.text):
                yield following


def _beside_a_user(text: str, start: int, end: int) -> Iterator[_Word]:
    """Whatever the program, `-u ana -p x` is a login if `x` looks like a password."""
    user = max(text.find(" -u ", start, end), text.find(" -U ", start, end))
    if user < 0:
        return
    for option, value in pairwise(islice(_words(text, user), 6)):
        if option.text in ("-p", "-P") and len(value.text) >= 7:
            is_password = looks_like_password(value.text) or looks_random(value.text)
            is_database = "mysql" in text[start:user] and _DATABASE.match(text, value.start)
            if is_password and not is_technical(value.text) and not is_database:
                yield value


def _from_input(text: str, start: int, end: int) -> Iterator[_Word]:
    for pattern in (_PIPED, _HERE_STRING):
        for found in pattern.finditer(text, start, end):
            group = found.lastindex or 0
            word = _Word(found[group], found.start(group))
            if "chpasswd" in found[0]:
                word = word.rest(word.text.find(":") + 1)
            yield word
