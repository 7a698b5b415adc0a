"""A turn as the patterns of cues see it.

It is in lower case, with no accents or apostrophes, with one space between words, `|` between
sentences and `,` between clauses.
"""

import re
from functools import lru_cache

from dume.search.folding import HAN, plain, unaccented

_UNSPACED = f"[\u3041-\u30fc{HAN}]"
_QUOTED = re.compile(
    r"```(?s:.*?)(?:```|\Z)|`[^`]*+`|\n *+>.*|\"[^\"]*+\"|[“„«「『][^“”»」』]*+[“”»」』]"
    r"|['‘](?<!\w.)[^'’\n]*+['’](?!\w)"
)
_APOSTROPHE = re.compile("['’ʼ`]")
_SENTENCE_END = re.compile(r"[\n?!¿¡;。|]|\.(?![a-z0-9])")
_CLAUSE_END = re.compile(r"[、—–()]| -+ ")
_COLON = re.compile(r":\|+")  # what it leads to is quoted, even on a later line
_TOKEN = re.compile(r"\w+|[|,:]")
_NEEDLESS_SPACE = re.compile(rf" (?:(?=[|,:]|{_UNSPACED})|(?<=[|,:] )|(?<={_UNSPACED} ))")


@lru_cache(maxsize=8)  # for each cue
def clauses_of(words: str) -> str:
    text = "\n" + unaccented(plain(words)).lower() + "\n"
    text = _QUOTED.sub(" quoted ", text)
    text = _APOSTROPHE.sub("", text)
    text = _SENTENCE_END.sub("|", text)
    text = _CLAUSE_END.sub(",", text)
    text = _NEEDLESS_SPACE.sub("", " ".join(_TOKEN.findall(text)))
    return _COLON.sub(":", text) + "|"
