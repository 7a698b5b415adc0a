"""Secrets that their own shape gives away: providers' keys and private keys."""

import re
from collections.abc import Iterator, Sequence

from dume.core.redaction.scanning import Cue, Pattern, Secret

_TOKENS = {
    "dume_key": r"dume-sk-[\w-]{12,}+",
    "anthropic_key": r"sk-ant-[\w-]{20,}+",
    "openrouter_key": r"sk-or-[\w-]{20,}+",
    "openai_key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{20}|(?:[\w]{1,12}-){0,2}\w{20})[\w-]*+",
    "groq_key": r"gsk_[^\W_]{20,}+",
    "github_token": r"gh[pousr]_[^\W_]{20,}+|github_pat_\w{22,}+",
    "gitlab_token": r"gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-[\w-]{20,}+(?:\.\w++)*+",
    "slack_token": r"(?:xox[abeoprs]|xapp)-\d[\w-]{14,}+",
    "aws_key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|ABSK[\w+/=]{60,}+",
    "google_key": r"AIza[\w-]{30,}+|GOCSPX-[\w-]{20,}+|ya29\.[\w.-]{20,}\w",
    "stripe_key": r"[sr]k_(?:live|test)_[^\W_]{16,}+|whsec_[\w+/=]{24,}+",
    "huggingface_token": r"hf_[^\W_]{30,}+",
    "npm_token": r"npm_[^\W_]{30,}+",
    "pypi_token": r"pypi-Ag[\w-]{30,}+",
    "sendgrid_key": r"SG\.[\w-]{20,}+\.[\w-]{20,}+",
    "jwt": r"(?<![-_])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
    "private_key": r"AGE-SECRET-KEY-1\w{50,}+",
    "api_key": (
        r"(?:xai-|pplx-|csk-|r8_|tvly-(?:dev-|prod-)?|pcsk_|lsv2_(?:pt|sk)_|do[opr]_v1_|ntn_"
        r"|shp(?:at|ca|pa|ss)_|lin_api_|sbp_|glsa_|dp\.(?:pt|st)\.)[^\W_]{6}(?=[a-z_]{0,64}[A-Z\d])\w{24,}+"
        r"|(?:nvapi-|dckr_pat_|sb_secret_|hvs\.|ATATT3|sntry[su]_)[\w=-]{24,}+"
    ),
}
# A key may follow an escape, as it does in JSON ("\n") or a URL ("%3D").
_TOKEN = Pattern(
    r"(?a)(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))(?:"
    + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _TOKENS.items())
    + ")"
)
# Some part of each prefix, with `/` where the search starts. Most that end in `_` need none.
_PREFIX_PARTS = """
    s/k- s/k_ /pat_ /pplx- /pypi- nva/pi- d/p. s/g. /hvs. /gocspx- se/cret_ /cret-key-1 /xox /xai-
    /xapp- atatt3/x e/yj /ya29. tvl/y- sntr/ys sntr/yu ai/za a/kia a/sia a/bia a/cca a/bsk
"""
_LONG = r"[\w.+/=-]{12}"
TOKEN_CUES = (
    Cue("_", followed_by=r"[a-z0-9][a-z0-9+/=]{19}"),
    Cue("gl", followed_by=rf"[a-z]{{2,5}}-{_LONG}"),
    *(Cue(word, after, _LONG) for after, word in re.findall(r"(\S*)/(\S+)", _PREFIX_PARTS)),
)
_LONGEST_PREFIX = 20
_DOTTED_TAIL = Pattern(r"(?a)[\w+/=.-]*+")

_PEM_BEGIN = Pattern(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_PEM_BODY = Pattern(
    r"""(?:(?:[\s"'+,#>]|\\[nr])*+"""
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+|(?:[A-Za-z0-9+/=]|\\/){16,}+"
    r"""|[A-Za-z0-9+/=]++(?=(?:[\s"'+,#>]|\\[nr])*+(?:-----END|=))))++"""
)
_PEM_GAP = Pattern(r"(?:\s|\\[nr])*+")
_WORDS = Pattern(r"[a-z]{1,15}+(?:[-_][a-z]{1,15}+){3,}+")
PEM_CUES = (Cue("-begin ", after="----"),)


def provider_tokens(text: str, places: Sequence[int]) -> Iterator[Secret]:
    end = 0
    for place in places:
        if place < end:
            continue
        start = max(end, place - _LONGEST_PREFIX)
        end = next(_DOTTED_TAIL.finditer(text, place)).end()
        for token in _TOKEN.finditer(text, start, end):
            if token.lastgroup and not _is_words(token[0]):
                yield Secret(token.start(), token.end(), token.lastgroup)


def _is_words(token: str) -> bool:
    """`sk-learn-some_long_option_name` has a key's prefix but is an identifier."""
    return _WORDS.fullmatch(token) is not None


def private_keys(text: str, places: Sequence[int]) -> Iterator[Secret]:
    position = 0
    for place in places:
        begin = _PEM_BEGIN.match(text, place - len("----")) if place >= position else None
        if begin is None:
            continue
        position = next(_PEM_GAP.finditer(text, begin.end())).end()
        if body := _PEM_BODY.match(text, position):
            yield Secret(position, body.end(), "private_key")
            position = body.end()
