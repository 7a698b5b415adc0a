"""What surrounds a statement: requests, and the cues that "I" is not the person who types.

Every function reads text that is `spelt_out`.
"""

import re

from dume.core.patterns import LazyPattern
from dume.kinds.conversations.standing.patterns import either, one_of, pattern_of

_POLITELY = (
    r"(?:(?:and|but|so|now|also|ok|okay|then|please|just|hey|hi|(?:can|could|would) you),? )*"
)
_MAKING = one_of("write create implement generate compose draft complete design build craft make")
_QUESTION = either(r"""
    (?:what|which|who|why|how|where)(?: \w+){0,3}
      (?:is|are|do|does|did|can|could|should|would|will|to)\b
    | (?:what|how) about | (?:can|could|would|will|do|did|have|are) you\b
    | (?:can|should|could|do) (?:i|we)\b
    | is (?:there|it|that|this)\b | are there
    | any (?:\w+ )?(?:ideas?|tips|suggestions?|advice|recs|recomm)
    | (?:kannst|hast) du | was (?:soll|kann) | (?:peux|pouvez|as).(?:tu|vous) | qu'est.ce | ¿
    | puedes | você pode
    | puoi | kun je | wat (?:kan|moet) | (?:что|как|где) (?:мне|можно) | можешь | посоветуй
    | подскажи
    | [请請]?(?:[帮幫]我|推[荐薦]|给我) | 你能 | 有什么 | おすすめ
""")
_REQUEST = LazyPattern(
    _POLITELY
    + either(rf"""
    {_QUESTION}
    | (?:{_MAKING}|suggest|recommend|give|tell|show|help|find|list|explain|plan|fix|let)\b
    | (?:i|we) (?:really |just |also )?(?:need|want|would like|would love|wonder|was|were|will
      |think|hope)\b
    | (?:i am|we are|i have been)
      (?:\w+ )?(?:trying|looking|planning|wondering|thinking|working|having)\b
    | i am (?:\w+ )?(?:not sure|worried|stressed|curious|stuck|confused|hoping|going)\b | here is
""")
)
_TASK = LazyPattern(rf"{_POLITELY}{_MAKING} (?!sure)")
_SETTING = LazyPattern(
    r"(?:due to|because|since|as|when|whenever|for|in|at|on|after|while|although|being)\b"
)
_WORKING_ON_TEXT = either(r"""
    translat(?:e|ion) | proof.?read | paraphrase | rephrase | reword | classify | categori[sz]e
    | sentiment
    | (?:fix|correct|check|improve) (?:\w+ ){0,2}(?:grammar|spelling|english|wording|punctuation)
    | grammatical(?:ly)? | how (?:do|would|can) (?:you|i) say
    | (?:rewrite|edit|polish|shorten|summari[sz]e|analy[sz]e|correct|improve|continue|convert
      |review|rate)
      (?:the following|(?:the |my |this )?(?:text|sentences?|paragraph|e-?mail|essay|bio|post
      |story|letter))
    | (?:rewrite|polish|shorten|summari[sz]e|correct)
      (?:this|it|that)(?! (?:function|code|class|file|test))
    | (?:given|following) (?:\w+ )?(?:text|sentences?|paragraph|e-?mail|reviews?|tweets?|message
      |passage)
    | (?:reply|respond) to (?:this|the) | make (?:this|it) (?:sound|more (?:formal|polite))
    | [üu]bersetze?n? | korrigiere? | tradui(?:s|sez|re) | corrig[ei] | traduc[ei] | traduz\w*
    | correggi | vertaal
    | перевед\w+ | исправь\w*
""")
_WORKS_ON_TEXT = LazyPattern(rf"\b{_WORKING_ON_TEXT}\b|翻[译譯訳]|改写|润色|英訳|添削|校正|訳して")
_ORDERS_WORK_ON_TEXT = LazyPattern(rf"{_POLITELY}(?:{_WORKING_ON_TEXT}|(?:is|was) (?:this|that) )")
_PRETENDING = pattern_of(r"""
    \b(?:pretend|imagine|suppose|role.?play|hypothetical\w*|in character|persona|let us (?:say
      |play|assume))\b
    | \b(?:act|acting|behave|speak|respond) (?:as|like) (?:an?|my|if|though|the)\b | \bthe role of\b
    | ^(?:from now on,? |now )?you (?:are|will be) (?:now )?(?:an?|my|the|given|playing|going to)\b
    | ^(?:assume|say(?= i\b)) | \bstell dir vor | \btu so,? als | \bimagin(?:a|ez|ons)\b
    | \bfais comme si
    | \b(?:finge|finja|fingi|immagina|supongamos|stel je voor|doe alsof|представь\w*|притворись)\b
    | 假[设設装裝如] | 扮演 | ふりをして | になりきって | 仮に
""")
_REPORTING = pattern_of(r"""
    (?<!\bi )(?<!\bwe )\b(?:said|says|wrote|writes|told (?:me|us)|tells me|replied|asked|claims
      |reads)\b
    | \b(?:say|saying|something like|was like|what if)\b
    | ^(?:if|unless|whether)\b(?! (?:i ask|you|possible))
    | \b(?:sagte?|a dit|dijo|dice|disse|ha detto|zei|zegt|сказала?|говорит|если)\b | [他她][说說]
    | 如果 | と言 | もし
""")
_ABOUT_ONESELF = pattern_of(r"""
    about (?:me|myself|us)
    | (?:my|our|some|house|ground|standing) (?:\w+ )?(?:preferences|rules|conventions)
    | (?:remember|keep in mind|note)(?: this| these| the following)?\W*$
    | for (?:context|the record|the future)
    | ^\W*(?:fyi|btw|ps|p\.s\.|update|correction|important|reminder|background|context|also
      |actually|edit)\W*$
    | (?:one|another|last|a few|two|three) (?:more )?things? | by the way | heads.up | so you know
""")
_FOR_THE_MOMENT = either(r"""
    (?:for|in|within|during|throughout|on)
      (?:just |only )?(?:the rest of )?(?:this|the current|the next)
      (?:\w+ )?(?:conversation|chat|session|thread|task|pr|pull request|commit|branch|ticket|issue
      |change|review|file|function|script|question|answer|reply|response|message|run|one|time|week)
    | for (?:now|today|tonight|the moment|the time being|the next (?:\w+ )?(?:hours?|minutes|days))
    | (?:right now|today|tonight|this (?:time|once)|temporarily)
""")
_LIMIT = LazyPattern(
    rf"{_POLITELY}(?:only |at least |from (?:now|here) on )?{_FOR_THE_MOMENT}"
    r"(?: only| alone| though)?$"
)
_ABOUT_CODE = LazyPattern(
    r"\b(?:code|function|script|error|output|log|traceback|config|file|query|class|diff)\b"
)


def is_request(clause: str) -> bool:
    """Or other talk of the matter at hand."""
    return bool(_REQUEST.match(clause))


def leads_in(clause: str) -> bool:
    """Whether it may only give the setting or the reason of what follows."""
    return bool(_SETTING.match(clause)) or clause.count(" ") < 3


def sets_a_task(sentence: str) -> bool:
    return bool(_TASK.match(sentence))


def limits_to_now(clause: str) -> bool:
    """It says no more than "for now" or "in this chat", so no order beside it lasts."""
    return bool(_LIMIT.match(clause))


def works_on_text(sentence: str) -> bool:
    return bool(_WORKS_ON_TEXT.search(sentence))


def points_back_at_text(sentence: str) -> bool:
    """As "translate that into French" does, after the text."""
    is_order = bool(_ORDERS_WORK_ON_TEXT.match(sentence))
    return is_order and works_on_text(sentence) and not re.search(r":|\bfollowing\b", sentence)


def is_not_a_chat(first: str, last: str) -> bool:
    """By its first and last sentences, it is a letter to someone else or a sum set in words."""
    is_sum = re.search(r"\d", first) and re.match(r"how (?:many|far|old|fast)\b", last)
    return bool(is_sum or re.match(r"dear (?!assistant|ai\b)", first))


def pretends(sentence: str) -> bool:
    return bool(_PRETENDING.search(sentence))


def reports_or_supposes(clause: str) -> bool:
    return bool(_REPORTING.search(clause))


def introduces_oneself(heading: str) -> bool:
    return bool(_ABOUT_ONESELF.search(heading))


def introduces_code(heading: str) -> bool:
    """The code has been taken out, so what follows is the person's own again."""
    return bool(_ABOUT_CODE.search(heading))
