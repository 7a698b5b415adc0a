"""The cues in English."""

from dume.recall.cues.language import FEW_WORDS, TOPIC, Language

_TOOL = (
    r"(?:claude(?: code)?|codex(?: cli)?|cursor|aider|cline|roo(?: code)?|open ?code|copilot"
    r"|windsurf|gemini(?: cli)?|chat ?gpt|continue|zed|vs ?code|open ?webui"
    r"|(?:the other|another|my other|the last|the previous) \w+)"
)
_SESSION = r"(?:session|conversation|convo|chat|thread|task|work|discussion)"
_EARLIER = (
    r"(?:yesterday(?: morning| afternoon| evening)?|last (?:time|night|week|session)"
    r"|earlier(?: today)?|before(?: lunch| the \w+| (?:i|we|you|it) \w+(?: \w+){0,4})?|previously"
    r"|today|this (?:morning|afternoon|week)"
    r"|the other day|(?:on |last )?(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    rf"|(?:in |during )?(?:the |our |my )?(?:last|previous|prior|earlier|other) {_SESSION}"
    rf"|(?:over )?(?:in|with) {_TOOL})"
)
_PROJECT = r"(?:this|the|our|my) (?:project|repo|repository|branch|codebase|task|work)"
_WHEN = rf"(?: (?:{_EARLIER}|last|just now|here|(?:on|in) {_PROJECT})){{0,3}}"
_ABOUT = rf"(?: (?:with|on|in|regarding|about) {TOPIC})?"
_LEFT_OFF = r"(?:left (?:it |things )?off|left (?:it|things)|stopped|got (?:up )?to|were(?: at)?)"
_TAKE_UP = (
    r"(?:continue|resume|(?:pick|take) (?:it |this |things )?(?:back )?(?:up|over)|carry on|go on"
    r"|keep (?:going|working)|(?:get|go) back to|finish(?: up)?)(?: working)?"
)
_BUSY = r"(?:working on|doing|up to|talking about|discussing|in the middle of)"
_TOLD = r"(?:ever |just |have |had |previously )?(?:said|told|mentioned|shared|wrote|discussed)"
_ERASE = r"(?:forget|delete|erase|remove|wipe|clear|purge|drop|scrub|discard)"
_PERSONAL = (
    r"my (?:\w+ ){0,2}?(?:name|address|e ?mail|phone|number|birthday|date of birth|age|location"
    r"|salary|password|preferences?|details|info|information|diagnosis|allerg(?:y|ies)|employer)"
)

ENGLISH = Language(
    openers=(
        r"(?:hi|hey|hello|(?:good )?(?:morning|afternoon|evening))(?: (?!i\b|we\b|dont\b)\w+)?",
        r"ok|okay|k|so|well|now|right|alright|all right|anyway|anyways|and|but|also|then|oh|ah",
        r"um+|hm+|yo|yes|yeah|yep|sure|great|good|cool|thanks|thank you|wait|actually|btw|just",
        r"sorry(?: about that)?|(?:im |i am |were )?back(?: again)?|(?:quick )?question",
        r"please|pls|plz|kindly|lets|let us|(?:can|could|shall) we"
        r"|(?:can|could|would|will) (?:you|u)",
        r"(?:i want|i need|id like|i would like) you to|go ahead and|you (?:can|should|may)",
    ),
    closers=(r"please|pls|plz|again|now|then|exactly|anyway|thanks|thank you|thx|for me|lol",),
    go_on=(
        rf"(?:where|wher) (?:were we|was i|we were)(?: at| up to)?{_WHEN}(?: with {TOPIC})?",
        rf"where (?:were we|was i) (?:at )?on (?:the|this|that|our|my) {TOPIC}",
        r"(?:where (?:did|do|have|had)|whered|where) (?:we|i) (?:last )?"
        rf"(?:(?:leave|left) (?:it |things )?off(?: at)?|(?:leave|left) things){_WHEN}{_ABOUT}",
        rf"(?:where did|whered) we (?:stop|get (?:up )?to|leave it){_WHEN}(?: with {TOPIC})?",
        rf"where did (?:i|you) (?:stop|get (?:up )?to|leave off)(?= \w){_WHEN}",
        rf"how far (?:did|had) (?:we|i) (?:get|got){_WHEN}(?: with {TOPIC})?",
        rf"what (?:were we|was i|have we been|have i been) (?:last |just )?{_BUSY}{_WHEN}",
        rf"what (?:did (?:we|i) (?:last )?work on|did we last do){_WHEN}",
        rf"what (?:did we (?:do|get done|talk about)|were you {_BUSY}) {_EARLIER}{_WHEN}",
        r"(?:whats|what was|what is) the last (?:thing|task) (?:that )?(?:we|i) "
        rf"(?:did|worked on|(?:were|was) {_BUSY}){_WHEN}",
        rf"(?:whats|what is) (?:still )?(?:left|open|remaining)(?: to do)? from {_EARLIER}",
        r"(?:remind me(?: of)?|tell me|show me|(?:do you )?(?:remember|recall|know)|i forg[eo]t"
        r"|recap|summari[sz]e|(?:catch me up|fill me in|bring me up to speed) on) "
        rf"(?:where (?:we|i) (?:{_LEFT_OFF}|was|are)|what (?:we were|i was) {_BUSY}"
        rf"|what we (?:did|worked on)(?= {_EARLIER})){_WHEN}(?: with {TOPIC})?",
        r"(?:(?:i want|id like|i would like|time) to )?"
        rf"(?:{_TAKE_UP}|picking up|continuing|start)(?:(?: on| with)? (?:the|our|my){FEW_WORDS})?"
        rf"(?: right)?(?: from)? where (?:we|i|{_TOOL}) (?:last )?(?:{_LEFT_OFF}|was)"
        rf"{_WHEN}{_ABOUT}(?: and {TOPIC})?",
        rf"{_TAKE_UP}(?: from)? where you {_LEFT_OFF} {_EARLIER}{_WHEN}",
        rf"(?:(?:i want|id like|i would like) to )?{_TAKE_UP}(?: on| with| from)? "
        rf"(?:(?:(?:the|our|my) (?:\w+ ){{0,2}}{_SESSION} )?from (?:{_EARLIER}|{_TOOL})"
        rf"|(?:the |our |my )?(?:last|previous|prior|earlier|yesterdays|{_TOOL}s?) "
        rf"(?:{_TOOL} )?{_SESSION}|last time"
        rf"|what (?:we|i|{_TOOL}) (?:(?:were|was) {_BUSY}|started|began)"
        rf"|(?:the|that|our|my){FEW_WORDS} (?:we|i|{_TOOL}) "
        rf"(?:started|began|(?:were|was) {_BUSY})(?= {_EARLIER})"
        rf"){_WHEN}(?: (?:and|about) {TOPIC})?",
        r"(?:catch me up|(?:bring|get) me (?:back )?up to speed)"
        rf"(?: on (?:{_PROJECT}|things|(?:our|my|the) progress|{_EARLIER}))?",
        r"(?:recap|summari[sz]e) (?:the|our|my) (?:last|previous) session",
    ),
    resume=(
        r"(?:continue|resume|proceed|go on|carry on|keep (?:going|working|at it)|pick (?:it )?up)"
        r"(?: working)?(?: (?:with |on )?(?:it|that|(?:the |our |my |your )?(?:task|work|plan)))?"
        rf"(?: (?:from )?where you {_LEFT_OFF})?",
    ),
    forget=(
        rf"forget (?:about )?(?:what|whatever|all|the \w+)(?: that)? (?:i|ive|we|weve) {_TOLD}"
        rf"(?: to)?(?: you)?(?: {_EARLIER})? (?:about|regarding|concerning|on) {TOPIC}",
        rf"forget (?:about )?(?:everything|anything)(?: that)? (?:i|ive) {_TOLD}[^|]*",
        rf"forget (?:that |the fact that )?i {_TOLD} {TOPIC}",
        r"forget (?:the fact )?that (?:i (?:am|was|have|live|work|like|love|hate|prefer|use)"
        rf"|im|my(?: \w+){{1,3}} (?:is|are|was|has)) {TOPIC}",
        rf"forget (?:about )?{_PERSONAL}(?: and {TOPIC})?",
        rf"{_ERASE} (?:everything|anything|all) about me",
        rf"{_ERASE} (?:what|whatever|everything|anything|all)(?: that)? "
        rf"(?:(?:you|youve|you have) (?:remember(?:ed)?|memori[sz]ed)(?: {TOPIC})?"
        rf"|(?:you|youve|you have) (?:know|stored|saved|learned|learnt) about {TOPIC}"
        rf"|(?:i|ive) (?:told you|said) about {TOPIC})",
        rf"(?:{_ERASE}|take|get) {TOPIC} (?:from|out of) "
        r"(?:your|ur) (?:long term )?memor(?:y|ies)",
        rf"(?:{_ERASE}|reset) (?:all (?:of )?)?(?:your memor(?:y|ies)|(?:the |any |my )?memories)"
        rf"(?: (?:of|about|regarding) {TOPIC})?",
        rf"{_ERASE} (?:the|that|any) memory (?:about|that i) {TOPIC}",
        rf"(?:stop remembering|(?:do not|never|i dont want you to) remember) {TOPIC}",
        # People also drop the "I" of "I don't remember my password", and then ask something.
        r"dont remember (?!.*\b(?:how|what is|whats|where|can you|help)\b)"
        rf"(?:this|that|any of this|(?:my|that i|that im|anything about|what i {_TOLD}) {TOPIC})",
        rf"(?:dont|do not|never) (?:store|save|keep) {TOPIC} (?:in|to) your memory",
    ),
    mentions=(
        r"(?<![^|,])(?:please |(?:can|could) you (?:please )?)?(?:translate|proofread|rephrase)\b"
        r"(?! the (?!following|above|text|sentence|phrase))",
        r"\bhow (?:do|would|to)(?: you| i)? say\b",
        r"\b(?:he|she|they) (?:said|says|asked|asks)[,:]",
    ),
)
