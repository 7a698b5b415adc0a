"""A name and then its value: `DB_PASSWORD=x`, `password: x`, `--password x`, `ENV PASSWORD x`."""

from typing import NamedTuple

from dume.core.redaction.english import FUNCTION_WORDS, is_state
from dume.core.redaction.labels import repeats_name
from dume.core.redaction.literals import Literal, literal_at
from dume.core.redaction.mentions import Mention
from dume.core.redaction.scanning import Pattern, Secret, line_end, line_start, words
from dume.core.redaction.values import (
    EXPRESSION,
    NAMES_A_SECRET,
    could_be_password,
    is_technical,
    looks_like_password,
    looks_random,
    passphrase_end,
    says_where,
)
from dume.core.redaction.wrapping import wrapped_string

OPERATOR = Pattern(
    r"""(?:\\?["']\]?|\*\*|`|\[\d*+\])?"""
    r"(?:(?: \{ get;[\w ;]*+\}|: ?[\w\[\]|&'?. ]{3,32}?"
    r"| (?i:string|as string|n?varchar\(\d++\)))(?= =\s))?"
    r"(?P<operator>[ \t]*+(?::=|\?=|=>|<-(?= )|[=!]==?(?= ?[\"'])|=(?!=)|:(?!:)|：)"
    r"(?:\*\*(?= ))?[ \t]*+)"
)
_ENGLISH_NAME = Pattern(r"(?i)pass(?:word|.?phrase)")
_IDENTIFIER = Pattern(r"[A-Za-z_]++")
_TYPE = Pattern(
    r"[A-Z]\w*(?:Types?|Str|String|Bytes|Array|Buffer|Like|Field|Input|Schema|Config|Ref|Data|Info"
    r"|Value|Provider|Callback|Credentials?|Key|Token|Secret|Options?|Param)"
    r"|Alias|Buffer|Callable|Incomplete|Never|Self"
)
_FIRST_OF_TWO = Pattern(r"""\(?(["'])[^"'\n]{0,100}+\1, ?(?=["'])""")
_ONE_NAME = Pattern(r"\s*+[\w.]++, ?")
_RESOURCE = Pattern(r"(?:[a-z]++-)++(?:certs?|tls|creds|credentials)")
_NEXT_SETTING = Pattern(r",[\w.]++=")
_SHORT_NAME = Pattern(r"[!\w$]{1,3}+(?:[,.}]|\Z)")
_NUMBER = Pattern(r"-?\d++|0x[0-9A-Fa-f]{1,8}")
_BRACED = Pattern(r"\{((?:[^}\n]|\}\}){1,200}+)\}(?=;|[\"']?\s|[\"']?\Z)")
_IN_CONNECTION_STRING = Pattern(r"=[^;\n]*+; ?\Z")
_PROSE_BEFORE = Pattern(r"[^\W_][^(){}\[\]=]*+")
_CLAUSE_END = Pattern(r"[.,;](?:\s|\Z)| \(")

_GAP = Pattern(r"""["']?(?:[ \t]++(?=\S++[ \t]*+(?:[\r\n]|\Z))| )(?:[05789] (?=\S))?""")
_NEXT_ARGUMENT = Pattern(r""" |["'],\s*+(?=["'])|["']?\r?\n[ \t]*+- |[ \t]++\\\r?\n[ \t]*+""")
_SETTER = Pattern(
    r"(?:\b(?:ENV|ARG|(?m:^env)|(?<=%)(?:set_)?env|[Ss]et[Ee]nv|setx|SETX|set -\w++"
    r"|git config|fastcgi_param"
    r"|(?i:config(?:ure)?|secrets?)[ :](?i:set)|mysqladmin|grafana-cli|neo4j-admin|nmcli"
    r"|privilege \d++|enable)|#[ \t]*+define)"
    r"""(?:[ \t]++[^\s=]++){0,6}?[ \t]++["']?(?:[\w/.:]*[/:])?\Z""",
    hints=words("env arg set config _param admin cli privilege enable define"),
)
_ONE_WORD_NAME = Pattern(
    r"(?i)pass(?:word|phrase|code)?|.*(?<!_)passwd|secret|token|key|.* .*|[^a-z]++"
)


def assigned(text: str, mention: Mention) -> Secret | None:
    found = OPERATOR.match(text, mention.end)
    if found is None or text.endswith("${", 0, mention.start):
        return None
    kind = mention.secret.kind
    braced = _BRACED.match(text, found.end())
    if braced and _is_odbc(text, mention, braced[1]):
        return Secret(*braced.span(1), kind)
    literal = wrapped_string(text, mention, found)
    if literal is None:
        literal = literal_at(text, _own_value(text, mention, found.end()))
    if literal is None or not mention.holds(literal):
        return None
    operator = found["operator"].replace("**", "")
    if not literal.is_quoted and text.endswith("/", 0, mention.start) and "/" in literal.value:
        return None  # as in "user/pass: ana/x"
    is_annotated = text.startswith(":", mention.end) and operator == " = "
    is_code = not literal.is_quoted or "Final" in found[0]  # such as an error's
    if is_annotated and is_code and _NUMBER.fullmatch(literal.value):
        return None
    if literal.is_quoted:
        is_constant = operator == " = " and mention.name.isupper()
        if is_constant and literal.value.replace("-", "_") == mention.name.lower():
            return None
        return literal.secret(text, kind)
    is_passphrase = kind == "password" and operator != "=" and _ENGLISH_NAME.search(mention.name)
    if is_passphrase and (end := passphrase_end(text, literal.start)):
        return Secret(literal.start, end, kind)
    if _Bare(text, mention, operator, literal).is_secret():
        return literal.secret(text, kind)
    return None


def _own_value(text: str, mention: Mention, position: int) -> int:
    """In `user, password = "ana", "x"` it is the second."""
    first = _FIRST_OF_TWO.match(text, position)
    if first and _ONE_NAME.fullmatch(text, line_start(text, mention.start), mention.start):
        return first.end()
    return position


def _is_odbc(text: str, mention: Mention, value: str) -> bool:
    """Braces quote a value there, but they also mark a template's variable."""
    if not _IN_CONNECTION_STRING.before(text, mention.start):
        return False
    return could_be_password(value) and not NAMES_A_SECRET.search(value)


class _Bare(NamedTuple):
    """An unquoted value in its place, which tells a secret from a variable, a type or a word."""

    text: str
    mention: Mention
    operator: str
    literal: Literal

    def is_secret(self) -> bool:
        value = self.literal.value
        if self._opens_a_phrase() or self._opens_a_label() or self._is_code():
            return False
        if self._is_setting():
            return not EXPRESSION.match(value) and not self._is_argument()
        if EXPRESSION.match(value) or self._is_type():
            return False
        if self.mention.name == "secret" and _RESOURCE.fullmatch(value):
            return False
        if _IDENTIFIER.fullmatch(value):
            return self._word_is_secret(value)
        if self.operator.strip() == ":" and self._opens_a_sentence(value):
            return False
        return len(value) >= 4 and any(map(str.isalnum, value))

    def _is_setting(self) -> bool:
        """As the shell and Make write it."""
        return self.mention.name.isupper() and self.operator in ("=", " ?= ")

    def _opens_a_sentence(self, value: str) -> bool:
        """As in "Password: 8-20 letters"."""
        return not self.literal.ends_line(self.text) and (is_technical(value) or is_state(value))

    def _opens_a_phrase(self) -> bool:
        """As in `api_key=stored in Vault`."""
        if not self.text.startswith(" ", self.literal.end):
            return False
        return says_where(self.text[self.literal.start : line_end(self.text, self.literal.end, 60)])

    def _opens_a_label(self) -> bool:
        """As in `new_password: Новый пароль`."""
        rest = self.text[self.literal.start : line_end(self.text, self.literal.start, 80)]
        return repeats_name(self.mention.name, rest.rstrip())

    def _is_code(self) -> bool:
        value, name = self.literal.value, self.mention.name
        if not value.isascii() and (self.operator == "：" or not name.isascii()):
            return True
        if value.startswith(("null,", "null;", ")")):
            return True
        if self.operator == ":":  # with no space, in minified code
            is_field = self.text.endswith(("{", ","), 0, self.mention.start)
            return "{" in value or (is_field and _SHORT_NAME.match(value) is not None)
        if self.operator == " = " and _NUMBER.fullmatch(value):  # such as an error's number
            return not value.isdecimal() or name.count("_") > 1
        return value == name and self.text.endswith(", ", 0, self.mention.start)

    def _is_type(self) -> bool:
        value = self.literal.value
        is_setting = self.mention.name.isupper() and value != "Incomplete"
        return self.operator.strip() == ":" and not is_setting and bool(_TYPE.fullmatch(value))

    def _word_is_secret(self, word: str) -> bool:
        name, operator = self.mention.name, self.operator.strip()
        if len(word) >= 20 and word.isalpha() and not NAMES_A_SECRET.search(word):
            return True
        if " " in name and self.mention.secret.kind != "password":
            return False
        if operator in (":", "："):
            return self._word_follows_colon(word)
        is_plain = word.isalpha() and word.islower()
        if self.operator == "=":
            is_setting = is_plain or _IN_CONNECTION_STRING.before(self.text, self.mention.start)
            return bool(is_setting) and not self._is_argument()
        # With spaces, it is a variable in code. A line of an INI file has no indent.
        opens_line = self.mention.start == line_start(self.text, self.mention.start)
        if operator == "=" and opens_line and self.literal.ends_line(self.text):
            return self._is_unusual(word) and len(word) >= 6 and "." not in name
        return False

    def _word_follows_colon(self, word: str) -> bool:
        if "_" in word or word.lower() in FUNCTION_WORDS:
            return False
        if self.literal.ends_line(self.text):
            is_password = self.mention.secret.kind == "password" and self._is_unusual(word)
            return word.islower() or self.mention.name.isupper() or is_password
        before = line_start(self.text, self.mention.start)
        if not _PROSE_BEFORE.fullmatch(self.text, before, self.mention.start):
            return False
        return self._is_unusual(word) and bool(_CLAUSE_END.match(self.text, self.literal.end))

    @staticmethod
    def _is_unusual(word: str) -> bool:
        return word.isalpha() and could_be_password(word) and not NAMES_A_SECRET.search(word)

    def _is_argument(self) -> bool:
        if not self.literal.value.isidentifier():
            return False
        after = self.text[self.literal.end : self.literal.end + 1]
        if _NEXT_SETTING.match(self.text, self.literal.end):
            return False
        return after in (",", ")")


def option_value(text: str, mention: Mention) -> Secret | None:
    """`--password x`, also as two items of a list."""
    if not mention.name.startswith("-"):
        return None
    gap = _NEXT_ARGUMENT.match(text, mention.end)
    literal = gap and literal_at(text, gap.end())
    if not literal or literal.value.startswith("-") or not mention.holds(literal):
        return None
    value = literal.value
    if value.startswith(("pass:", "env:", "file:", "fd:")):  # OpenSSL's own ways to give one
        return None
    if (value.isupper() and not any(map(str.isdigit, value))) or is_technical(value):
        return None
    if mention.name.lstrip("-") in ("secret", "private-key"):  # mostly the name of one
        is_secret = looks_random(value) or (looks_like_password(value) and "_" not in value)
    else:
        is_prose = value in FUNCTION_WORDS or value.endswith("s")
        is_last = text.startswith(" -", literal.end) and not is_prose
        is_word = is_last or could_be_password(value)
        is_secret = is_word and not value.startswith(("<", "[", "("))
    return literal.secret(text, mention.secret.kind) if is_secret else None


def set_without_operator(text: str, mention: Mention) -> Secret | None:
    """`ENV DB_PASSWORD x`, `requirepass x`, SQL's `PASSWORD 'x'` and the lines of `.netrc`."""
    gap = _GAP.match(text, mention.end)
    literal = gap and literal_at(text, gap.end())
    if not literal or not mention.holds(literal) or mention.name.startswith("-"):
        return None
    value = literal.value
    if value.startswith(("-", "=", "<", "(", "[", "{")) or not any(map(str.isalnum, value)):
        return None
    is_password = mention.secret.kind == "password"
    if literal.is_quoted:
        is_adjacent = text[mention.end] in " \t" and text[literal.start - 1] != "`"
        is_named = is_password or mention.name.isupper() or "_" in mention.name
        is_setting = is_adjacent and is_named and " " not in value
        is_setting = is_setting or _SETTER.before(text, mention.start) is not None
    else:
        is_setting = could_be_password(value) and _is_directive(text, mention, literal)
    return literal.secret(text, mention.secret.kind) if is_setting else None


def _is_directive(text: str, mention: Mention, literal: Literal) -> bool:
    if EXPRESSION.match(literal.value) or is_technical(literal.value):
        return False
    if _SETTER.before(text, mention.start):
        is_last = literal.ends_line(text) or text.startswith((" -", " &", ";", "`"), literal.end)
        return is_last or looks_like_password(literal.value)
    if mention.secret.kind != "password":
        return False
    if mention.follows_login(text):
        return not literal.value.endswith("s") or not literal.value.isalpha()
    if _ONE_WORD_NAME.fullmatch(mention.name) or not mention.name.isascii():
        return False
    indent = text[line_start(text, mention.start) : mention.start]
    is_alone = not indent.strip() and literal.ends_line(text)
    return is_alone and mention.name.islower() and not NAMES_A_SECRET.search(literal.value)
