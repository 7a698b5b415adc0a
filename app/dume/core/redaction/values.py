"""Tells a secret from what else may stand in its place: a reference, a type, a label, a word."""

from dume.core.redaction.english import FUNCTION_WORDS, is_everyday, is_state
from dume.core.redaction.scanning import Pattern, any_of

MARKER_START = "[REDACTED"

_SECRET_WORD = "(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)"
_REFERENCE = Pattern(
    r"(?s)\[REDACTED.*"
    # Variables and templates
    r"|\$\{[^}]*+\}*+|\$\(.*|\$[A-Z_][A-Z0-9_]*+|\$[A-Za-z_]++|\$\d|(?i:\$env:\w++)"
    r"|\{\{.*|\$\{\{.*|\{%.*|<%.*|<\?.*|#\{.*\}|\{[\w.\[\]'\"()!]*+\}"
    rf"|%s|%\(\w++\)s|%\w++%|\?|(?i:[:@][a-z_]*{_SECRET_WORD}|__\w+__|@[\w.-]+@)"
    # Where it is kept
    r"|(?:os\.environ|process\.env|System\.getenv)\b.*|(?i:env)[:/.(]\w++\)?"
    r"|(?:vault|op|ref\+\w++|file|ssm|keyring|keychain|secretref|arn:aws[\w-]*+):\S++"
    r"|@Microsoft\.KeyVault.*|ENC[\[(].*|(?:~|\.\.?|/(?:run|etc|var|home|path|opt|mnt|tmp))/\S*+"
    # Stand-ins
    r"|<[^<>\n]++>|\[[A-Za-z_ -]++\]|\([a-z]++\)"
    r"|[*xX.•●…#_-]++|[\w-]{0,12}(?:\.\.\.|…|\*{3,}+|[xX]{5,}+)"
    r"|(?i:your[-_ ][a-z_ -]++|[a-z_ -]+[-_ ]here|(?:insert|enter|replace|paste)[-_ ][a-z_ -]++)"
    rf"|(?i:your[a-z]*{_SECRET_WORD})"
)
_NOT_A_VALUE = Pattern(
    r"(?i)true|false|yes|no|on|off|none|null|nil|undefined|required|optional|await|new|n/a"
    r"|str|string|bytes|int|bool|boolean|any|text|number|object|secretstr|string\?|redacted|value|todo|tbd"
    # A verdict on one, or a rule for it
    r"|wrong|incorrect|invalid|expired|hashed|too (?:short|long|weak|common)"
    r"|(?:required|nullable|sometimes)\|[\w|:,]++|(?:must|should) (?:be|have|contain) [a-z\d .-]++"
)
_WHEREABOUTS = Pattern(
    r"(?i)\(?(?:(?:stored|kept|saved|held|managed|provided|loaded|injected|generated|found|set|read"
    r"|lives|comes) (?:in|at|on|by|from|via|under|with|elsewhere)|see|ask|same as"
    r"|not (?:set|needed|required|stored|used)|(?:in|from|via)(?=.*(?:vault|env|manager|keych"
    r"|keyring|secret|file|wiki|safe|pass|bitwarden|config)))\b"
)
_SIZED = "(?:sha3?|aes|rsa|[hrep]s|p|secp|u?int|float|base|utf|crc)[-_]?"
_SIZE = "(?:[138]|16|32|58|64|85|128|192|224|256|384|512|521|1024|2048|3072|4096)"
# Only with their real numbers: `blake2024` and `python123` are passwords.
_ALGORITHM = any_of(
    rf"{_SIZED}{_SIZE}(?:[rk]1|gcm|cbc)?"
    + r"""
    md[45] rc4 argon2(?:id|i|d)? pbkdf2 blake[23][bs]? x?(?:chacha|salsa)20
    (?:ed|x|curve)(?:25519|448) pkcs\#?\d\d? oauth-?[12] (?:tls|ssl)v?[123] wpa[23] ipv[46] http[23]
    fido2 latin-?1 cp12\d\d (?:iso|rfc|pep)-?\d{3,5} win(?:32|64|1[01]) python[23] php[578] log4j
    ml(?:dsa|kem)\d{2,4}
    """
)
_TECHNICAL = Pattern(
    rf"(?i)(?:[a-z]++[-_/])*{_ALGORITHM}(?:[-_/+.](?:{_ALGORITHM}|[a-z]++|\d{{1,3}}+))*+"
    r"|\w{2,12}-(?:managed|backed|based|encoded|encrypted|hashed|signed|compatible|protected|only)"
    r"|(?-i:[A-Z]{2,}+v\d(?:-\w++)?)|x\.509|[23m]fa|[23]des|1password|auth0|i18n|k8s|ec2|s3|v?\d++(?:[.:/-]\d++)++[a-z]?"
    r"|\d{1,4}+[+%]?-?(?:st|nd|rd|th|[kmg]i?b|m?s|[hdx]|min|am|pm|px|bits?|bytes?|char\w*+|digits?"
    r"|days?|hours?|minutes?)"
)
_KEY_TYPE = Pattern(rf"(?:(?i:{_ALGORITHM})|[A-Z][A-Za-z]*?)?(?:Private|Public|Signing)Key\w*+")
_ADDRESS = Pattern(
    r"(?i)[a-z][\w+.-]*+://.*|(?:[.~]{0,2}/|[a-z]:\\|\\\\).*|[\w.+-]++@[a-z][\w-]*+(?:\.[a-z-]++)++"
    r"|[\w./-]+\."
    + any_of(
        """
        txt md rst html? pdf json ya?ml toml ini cfg conf xml csv env log py[ic]? [jt]sx? sh go rb
        php java [ch] pem key crt der p12 pfx jks gpg db sql zip png com org net io dev local
        """
    )
    + r"(?:[:/].*)?"
)
EXPRESSION = Pattern(
    r"[(\[{<|>*&]|\$[{(]|![!A-Za-z]+$|[-!~@$]?[A-Za-z_][\w.:>?!-]*[(\[<]"
    r"|\$?[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)++(?<!\d\d)$|\w{1,3}(?:&&|\|\||<<)"
)
_MIXED = Pattern(r"(?=.*[^\W\d_])(?:.*\d|.+[!@#$%^&*+?~][^!?]|[@#$%!]\w+[!@#$%^&*])")
# An option, a setting, a format for printing, or a sentence in a script that has no spaces.
_NOT_A_WORD = Pattern(
    r"\A--?[A-Za-z]|\A[A-Za-z_]{3,}+=[^=]|%(?:0A|[\d.$]*s\b)|\\[*(sf-]|[\u3000-\ud7af]"
)
_RANDOM = Pattern(r"(?=\D*+\d)(?=.*[A-Za-z])[\w+/=.~%:-]{16,}+")
_UNBROKEN = Pattern(r"[A-Za-z0-9+/%]{16}")
_DIGEST = Pattern(r"(?i)(?:sha\d+[-:])?[0-9a-f-]++")
NAMES_A_SECRET = Pattern(r"(?i)pass|pwd|secret|token|key")
_TEMPLATE = Pattern(r"""(?:%[sr]|\$?\{[\w.]*+\}|\\[nrt]|[ ,:/*])++|["'] ?[+.&|].*[+.&|] ?["']""")
_JOINED_WORDS = Pattern(r"[a-z]{3,12}+(?:-[a-z]{3,12}+){2,9}+")
_PLAIN_WORDS = Pattern(r"[a-z]{2,}+(?: [a-z]{2,}+){2,23}+(?=[.,;!]?[ \t]*+(?:[\r\n]|\Z)|[.,;!] )")


def is_placeholder(value: str) -> bool:
    """True of `${NAME}`, `<your key>`, `****` and what was redacted before."""
    return _REFERENCE.fullmatch(value) is not None


def is_blank(value: str) -> bool:
    """True if the value stands for a secret, or for the lack of one, without being one."""
    value = value.strip()
    if len(value) < 2 or is_placeholder(value) or _NOT_A_VALUE.fullmatch(value):
        return True
    if " " in value:
        words = value.split(maxsplit=20)
        return len(words) < 20 and says_where(value) and not any(map(looks_like_password, words))
    return len(value) < 64 and _KEY_TYPE.fullmatch(value) is not None


def says_where(phrase: str) -> bool:
    """As "stored in Vault" and "ask Ana" do."""
    return _WHEREABOUTS.match(phrase) is not None


def is_template(value: str) -> bool:
    """Such as `%s:%s`, or the code between two strings."""
    return _TEMPLATE.fullmatch(value) is not None


def is_technical(word: str) -> bool:
    """An algorithm, a version, a measure, a path or an address."""
    return len(word) <= 200 and bool(_TECHNICAL.fullmatch(word) or _ADDRESS.fullmatch(word))


def looks_like_password(word: str) -> bool:
    """One word of letters with digits or symbols, which is nothing else that Dume knows."""
    if not 4 <= len(word) <= 200 or len(word.split()) > 1 or not _MIXED.match(word):
        return False
    if is_blank(word) or is_technical(word) or is_template(word):
        return False
    return not (EXPRESSION.match(word) or _NOT_A_WORD.search(word))


def looks_random(value: str) -> bool:
    """Long, mixed and unbroken, and no path."""
    if not _RANDOM.fullmatch(value) or value.startswith(("/", "./", "~/")) or "://" in value:
        return False
    return is_digest(value) or any(not run[0].isalpha() for run in _UNBROKEN.finditer(value))


def is_digest(value: str) -> bool:
    """A hash or a UUID."""
    return _DIGEST.fullmatch(value) is not None


def could_be_password(word: str) -> bool:
    """For a place where the grammar expects one: anything but an everyday word or a stand-in."""
    return len(word) >= 3 and not (is_blank(word) or is_everyday(word) or is_template(word))


def is_joined_passphrase(word: str) -> bool:
    """Three or more unrelated words with hyphens between them."""
    if not _JOINED_WORDS.fullmatch(word) or NAMES_A_SECRET.search(word):
        return False
    if is_blank(word) or is_technical(word):
        return False
    parts = word.split("-")
    return FUNCTION_WORDS.isdisjoint(parts) and not all(map(is_everyday, parts))


def passphrase_end(text: str, start: int) -> int | None:
    """Where a row of unrelated words ends, if one starts here and fills its clause."""
    found = _PLAIN_WORDS.match(text, start, start + 400)
    if found is None:
        return None
    words = found[0].split()
    everyday = sum(map(is_everyday, words))
    if not FUNCTION_WORDS.isdisjoint(words) or everyday * 4 > len(words):
        return None
    if words[0].endswith(("ed", "ing", "ly")) and is_state(words[0]):
        return None
    return found.end()
