"""Which names hold a secret."""

import re
from functools import lru_cache
from typing import NamedTuple

from dume.core.redaction import languages
from dume.core.redaction.english import is_thing
from dume.core.redaction.scanning import Pattern, any_of
from dume.core.redaction.values import (
    is_blank,
    is_digest,
    looks_like_password,
    looks_random,
)

LONGEST_NAME = 64


class SecretName(NamedTuple):
    kind: str
    certain: bool
    """False for names such as TOKEN, which hold a secret only if the value looks like one."""

    may_be_hex: bool = True
    """False where a hash or a UUID is more likely an id."""

    most_digits: int = 8

    def holds(self, value: str) -> bool:
        if is_blank(value):
            return False
        if self.certain:
            return True
        if self.kind == "password":
            # A router's key is often a long number.
            return looks_like_password(value) or (value.isdecimal() and len(value) >= 16)
        if self.kind == "pin":
            return value.isdecimal() and 4 <= len(value) <= self.most_digits
        if not looks_random(value) or _COOKIE.match(value):
            return False
        if is_digest(value):
            return self.may_be_hex and (self.kind == "token" or "-" not in value)
        return True


PASSWORD = SecretName("password", True)
PERHAPS_PASSWORD = SecretName("password", False)

_STAGE = r"(?:_?(?:\d{1,3}|prod|production|dev|staging|test|live|base|value|old|new))?"
OWNER = any_of(
    """
    api secret private access auth signing encryption licen[cs]e master account client admin app
    service deploy subscription openai anthropic groq openrouter gemini google aws azure stripe
    github gh gitlab slack discord telegram npm pypi hf huggingface jwt hmac shared preshared
    """
)
ACCOUNT = any_of(
    """
    db database pg postgres sql mysql mariadb mongo redis rabbit(?:mq)? mqtt smtp imap g?mail email
    s?ftp ssh vpn vnc wifi wlan ldap bind proxy http admin root sudo become master user login auth
    account default store key require
    """
)
_NAMES = tuple(
    (Pattern(rf"(?:{pattern}){_STAGE}$"), name)
    for pattern, name in (
        (
            r"(?:^|_)(?:is|has|no|use|show|hide|ask|prompt|requires?|needs?|existing)_(?:become_)?[a-z]+"
            r"|(?:primary|foreign|public|pub|cache|sort|partition|idempotency|host|object)_?key"
            r"|(?:page|next|continuation|sync|public_?key)_?token|nopasswd|bypass|compass",
            None,
        ),
        (r"(?:^|_)(?:reset|forgot|change)_pass(?:word)?", PERHAPS_PASSWORD),
        (r"pass(?:word|wd|_?phrase|code)|[a-z]_pwd|(?:^|_)(?:psk|masterauth)", PASSWORD),
        (rf"(?:^|_){ACCOUNT}_?(?:pass|pwd?)", PASSWORD),
        (
            r"(?:^|_)(?:wi_?fi|wlan|wpa2?|wep|network)_key|^key_?(?:material|content)",
            PERHAPS_PASSWORD,
        ),
        (languages.LATIN_NAMES, PASSWORD),
        (rf"(?:^|_)(?:pass|pwd?|pswd?|passwords|{languages.DOUBTFUL_NAMES})", PERHAPS_PASSWORD),
        (languages.PLURAL_NAMES, PERHAPS_PASSWORD),
        (r"(?:^|_)pin(?:_?number)?", SecretName("pin", False)),
        (r"(?:^|_)pin_?code", SecretName("pin", False, most_digits=5)),  # India's postcodes have 6
        (r"secret", SecretName("secret", True)),
        (rf"(?:^|_){OWNER}_{{0,2}}key", SecretName("api_key", True)),
        (
            rf"(?:^|_)(?:{OWNER}|refresh|bearer|oauth|session|bot|vault|ci)_?token",
            SecretName("token", True),
        ),
        (r"sess(?:ion)?(?:_?id|_key)?|cookie", SecretName("session", False)),
        (r"(?:^|_)key_data", SecretName("private_key", False)),
        (r"(?:^|_)key", SecretName("api_key", False, may_be_hex=False)),
        (r"token", SecretName("token", False)),
        (r"credentials?|(?:^|_)(?:creds|auth|authorization)", SecretName("secret", False)),
    )
)
_PASSWORD_OF = Pattern(r"(?:^|_)password_(?:\w+_)?([a-z]+)$")
_COOKIE = Pattern(r"[\w.-]++=[^=]")
_SETTING_KEY = Pattern(r"[A-Z0-9_]+_KEY")
OTHER_NAME = Pattern(languages.OTHER_NAMES)
_FOREIGN_NAME = Pattern(rf"(?i)(?:{languages.LATIN_NAMES}|{languages.DOUBTFUL_NAMES}|-passe)\Z")
_PLURAL = Pattern(rf"(?i)(?:passwords|{languages.PLURAL_NAMES}|пароли)\Z")
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[. -]")


@lru_cache(maxsize=4096)
def secret_name(name: str) -> SecretName | None:
    """What kind of secret a variable, column or register of this name holds, if any."""
    if OTHER_NAME.search(name) and not name[-1].isascii():
        return PASSWORD
    words = _WORD_BREAK.sub("_", name).lower()
    for pattern, found in _NAMES:
        if pattern.search(words):
            if found and _SETTING_KEY.fullmatch(name):
                return found._replace(may_be_hex=True)
            return found
    owned = _PASSWORD_OF.search(words)
    if owned and not is_thing(owned[1]):
        return PERHAPS_PASSWORD
    return None


@lru_cache(maxsize=4096)
def is_foreign(name: str) -> bool:
    return not name.isascii() or _FOREIGN_NAME.search(name.replace(" ", "_")) is not None


@lru_cache(maxsize=4096)
def names_several(name: str) -> bool:
    return _PLURAL.search(name) is not None
