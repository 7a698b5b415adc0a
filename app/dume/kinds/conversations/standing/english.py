"""Whether an English clause states something lasting.

Most forms are lasting only with a general object: "I love jazz" is, and "I love this" is not.
"""

import re

from dume.core.patterns import LazyPattern
from dume.kinds.conversations.standing.patterns import either, one_of, pattern_of
from dume.kinds.conversations.standing.vocabulary import (
    COMMAND,
    CONDITION,
    DIET,
    HABIT,
    KIN,
    ROLE,
    SYSTEM,
    TRAIT,
)

_LEAD_IN = either(r"""
    and | but | so | also | oh | ok(?:ay)? | well | yes | yeah | no(?= i\b) | hi | hello | hey
    | thanks
    | actually | btw | by the way | fyi | for (?:context|the record|reference) | please | plus | now
    | because | since | as(?= i\b) | (?:considering|given)(?: that)? | although | though | however
    | (?:just )?so you know
    | (?:remember|note|know|(?:keep|bear) in mind)(?: that)?(?= (?:i|we|my|our)\b)
    | (?:in|for|on) (?:this|our|my) (?:project|repo|repository|codebase|team|company) | at work
    | you should know(?: that)? | these days | nowadays | in general | update | correction
    | important
""")
_LEAD_INS = LazyPattern(rf"^(?:{_LEAD_IN}\b[ ,:]*)+")
_EMPHASIS = either("""
    really | strongly | absolutely | totally | completely | definitely | generally | honestly | just
    | personally | truly | simply | particularly | especially | greatly | deeply | highly
    | extremely
    | very(?: much)? | quite | rather(?= dislike) | much(?= prefer| rather) | actually | also
    | still
    | actively | firmly | thoroughly | intensely | utterly | severely | seriously | genuinely
    | vastly
    | mildly | slightly | somewhat | kinda | kind of(?= (?:like|hate|prefer)) | tend to | currently
    | consciously | deliberately | adamantly | vehemently | passionately | entirely | incredibly
""")
_EMPHASES = LazyPattern(rf"\b{_EMPHASIS} ")
_FEW_WORDS = (
    r"(?:(?!(?:of|to|for|with|about|that|on|in|the|this|been|\w+ed (?:my|an?))\b)\S+ ){0,6}?"
)
_WHO = r"(?:i|we)(?: now| strictly| always| usually| typically| normally| mostly| often| do)?"
_I_AM = r"(?:i am|we are|i have (?:always|never) been)(?: not| no longer| now| strictly| both)?"
_I_HAVE = r"(?:i|we) (?:do not |no longer |now )?have(?: got| developed| always had)?"
_NOT = r"(?:do not|can not|will not|never|no longer|rarely|seldom|would never|hardly ever)"

_LIKING = one_of("like love enjoy prefer adore favou?r value prioriti[sz]e")
_AVERSION = either(rf"""
    {_WHO} (?:dislike|hate|detest|despise|loathe|abhor|distrust|dread|boycott|oppose|shun|object to)
    | {_WHO} (?:(?:try|prefer|like|choose|must|have|need)(?: to)? )?(?:avoid(?! the \w+ by)
      |steer clear of)
    | {_WHO} (?:(?:stay|keep|shy) away|abstain|refrain) from | {_WHO} refuse(?: to)?
    | i {_NOT} (?:stand|bear|tolerate|stomach|digest|abide|enjoy|care for|believe in)
    | i (?:take no|get no) (?:pleasure|joy) (?:in|from)
    | {_I_AM} (?:averse|opposed|sensitive|prone|susceptible) to
    | {_I_AM} (?:terrified|scared|afraid|frightened|wary|fond|distrustful) of
    | {_I_AM} an? {_FEW_WORDS}fan(?: of)?
    | {_I_HAVE} {_FEW_WORDS}(?:aversion|dislike|distaste|disdain|hatred|distrust|passion)(?: \w+)?
    | {_I_HAVE} {_FEW_WORDS}(?:(?:bias|policy|rule|stance) against|(?:strict|personal) (?:policy
      |rule))
    | {_I_HAVE} (?:no|little|zero|an? (?:strong|keen|deep))
      (?:interest|desire|patience|tolerance) \w+
""")
_TASTE = either(rf"""
    i can not (?:handle|afford) | i will not (?:ever )?(?:use|read|play|book|visit)
    | i would prefer(?= (?:not )?to (?!use){HABIT}\b) | i get bored (?:with|by|of)
    | i (?:do not|never) want(?= .* (?:in|on|near) my (?:home|house|body|skin|food|diet|life)\b)
    | i want my (?:home|house|diet|food|wardrobe) to
    | i (?:try to|am trying to)
      (?:cut (?:down|back) on|(?:minimi[sz]e|reduce) my (?=carbon|waste|screen))
    | {_WHO}(?: only| exclusively)? {_LIKING} | i {_NOT} (?:like|love|prefer|trust)
    | i have (?:always|never) (?:liked|loved|enjoyed|preferred|hated|disliked)
    | i (?:used to|have (?:come|started|grown) to) (?:like|love|hate|prefer|enjoy)
    | i (?:gravitate|lean) towards?
    | i (?:insist on|believe in|swear by|care (?:deeply|a lot) about)
    | i (?:thrive|(?:learn|work|study|focus|concentrate) (?:best|better))
    | i am (?:most|more) (?:productive|comfortable|focused)
    | i am (?:not|only|no longer|exclusively|solely) (?:interested in|keen on|open to|willing to)
    | i (?:am not |do not feel |(?:am|feel|get) un)comfortable(?: with| in)?(?: the use of)?
    | i would (?:rather|sooner)(?= (?:not )?{HABIT}\b(?<!use)| .* than ) | my preference is(?: for)?
    | i am (?:committed|dedicated|devoted)
      to(?= (?:living|using|buying|reducing|eating|\w+(?<!ing))\b)
    | i (?:require|must have|can not (?:live|do) without)
      (?!help|assistance|more|some|been|made|done|an? \w+(?:$| of)|\w+(?:ed|en|ot)\b)
    | i (?:place|put) {_FEW_WORDS}(?:value|priority|importance|emphasis) on
    | {_I_AM} (?:(?:big )?into|against(?! \w+ing(?: now)?$)|passionate about|obsessed with
      |loyal to|partial to|drawn to|fascinated by|crazy about|big on)
    | i am (?:uninterested in|unwilling to|s[kc]eptical (?:of|about)|put off by)
    | {_I_HAVE} (?:an? ){_FEW_WORDS}(?:preference|commitment|belief|objection|affinity)(?: \w+)?
    | (?:i|we) (?:only|exclusively|solely|strictly|always|usually|mostly|mainly|primarily|typically)
      (?:{HABIT}|choose|opt for|go for|follow|consider|stick (?:to|with)|rely on|seek out|root for)
    | i (?:only|never|always) want
        (?! to (?:change|fix|see|know|test|run|check|add|show|keep|get|make))
    | i (?:do not|never) (?:ever )?want to (?!use|read|support|train){HABIT}
    | (?:i|we) (?:do not|never|no longer|rarely|seldom|will never|would never) {HABIT}
    | i (?:can not|can only|will not|will only|am unable to)
      (?!use|read|play|train|book|visit){HABIT}
    | i (?:have )?(?:stopped|quit|gave up|given up)
      (?:eating|drinking|using|wearing|playing|watching)
    | i (?:have )?started (?:eating|drinking)
    | i (?:now {HABIT}|{HABIT}(?= .*\b(?:again|these days)$))
    | (?:i|we) (?:have )?(?:recently )?switched (?:back )?(?:to|from)(?! (?:branch|main|master))
    | i (?:do (?:eat|drink)|(?:eat|drink|smoke|wear|drive|cycle|commute)(?= .*\b(?:now|after all)$))
    | we (?:always|never|only) {COMMAND}
""")
_UNPLEASANT = one_of(r"""
    boring dull tedious distracting annoying irritating uncomfortable stressful overwhelming
    ineffective unappealing disorienting distressing disturbing disgusting gross unbearable draining
    exhausting repetitive uninteresting unpleasant intimidating isolating impersonal relaxing
    off.putting tacky scary pretentious monotonous unenjoyable frustrating restrictive
    noisy loud crowded unproductive unreliable wasteful cruel unethical intrusive invasive cheesy
""")
_JUDGEMENT = either(rf"""
    i find(?= .{{1,80}} {_UNPLEASANT}\b| that .{{1,80}} (?:me|my)\b)(?: that)?+
    | i find it {_UNPLEASANT} to(?= {HABIT})
    | i (?:find it (?:hard|difficult)|struggle)
      to(?= (?:stay|focus|concentrate|sleep|learn|sit|walk))
    | i have (?:trouble|difficulty|a hard time)(?= (?:focus|concentrat|sleep|walk|hear|breath
      |climb)ing)
    | i need(?= .{{1,60}} (?:to (?:be productive|focus|concentrate|sleep)|wherever i|whenever i
      |when i travel)\b)
    | i (?:like|love|hate|prefer|dislike|do not like) it when(?= you| people| answers)
""")
_FEELING = one_of("anxious nervous uncomfortable sick nauseous dizzy sleepy uneasy ill sneeze itch")
_EFFECT = either(f"""
    (?:makes? me (?:feel )?{_FEELING}|gives? me (?:an? )?(?:headaches?|migraines?|anxiety|rash
      |hives))
    | (?:is|are) not (?:for me|my (?:thing|cup of tea|style))
    | (?:do|does) not (?:interest|appeal to) me
    | (?:is|are) (?:important|essential|a must|a priority|a deal.?breaker|non.negotiable) (?:to|for)
      me
    | (?:is|are) my (?:favou?rite|top priority) | bores? me
""")
_LIMIT = either(rf"""
    {_I_AM} (?:an? {_FEW_WORDS})?{TRAIT}
    | i (?:have )?(?:went|gone|became|become|been|turned) (?:a )?{DIET}
    | (?:{_I_HAVE}|i suffer from|i (?:was|have been) diagnosed with|i live with)
      {_FEW_WORDS}{CONDITION}
    | (?:due to|because of) my {_FEW_WORDS}(?:{CONDITION}|religion|faith)
    | i am recovering from | as an? {_FEW_WORDS}(?:{DIET}|diabetic|muslim)$
    | i (?:easily |often |always )?get
      (?:\w+ )?(?:(?:sea|car|air|motion) ?sick\w*|migraines|claustrophobic)
    | i (?:often|always|easily) (?:get|feel|become)
      (?:nauseous|dizzy|anxious|sick|overwhelmed|distracted)
    | i (?:get|feel|become|experience)
      {_FEW_WORDS}(?:nause\w+|dizzy|anxi\w+|sick\w*|bored|distracted)
      (?:easily|on|in|around|during)(?! (?:this|the|my))
    | (?:i|we) (?:\w+ly )?(?:am on|are on|follow|am following|adhere to|stick to|keep|eat|maintain
      |observe)
      {_FEW_WORDS}(?:diet|dietary|lifestyle|{DIET}|(?:tight|strict|limited|fixed) (?:budget|income))
    | i (?:practi[cs]e|do) intermittent fasting
    | i (?:use|am in) a (?:wheelchair|screen reader|cane)
    | i (?:can not|do not|no longer|never)
      (?:drive|swim|smoke|drink|fly|cook)(?: any more| at all)?$
    | i (?:have )?(?:quit|stopped|gave up|given up)
      (?:smoking|drinking|meat|coffee|alcohol|sugar|dairy)
    | i (?:require|need) {_FEW_WORDS}(?:wheelchair|step.free|hypoallergenic|(?:complete
      |total) (?:silence|quiet))
    | my (?:monthly|weekly|daily|yearly|annual|usual) (?:\w+ )?budget is
    | my budget is (?=.*(?:a|per|/) ?(?:month|week|day|night|year))
    | my (?:skin|hair|scalp|stomach) is (?:sensitive|oily|dry|curly|prone|fine)
    | my {KIN} (?:is|are|has|have)
      {_FEW_WORDS}(?:allerg\w+|{DIET}|intoleran\w+|diabet\w+|co?eliac|asthma)
""")
_NO_PLACE = either(r"""
    the (?!u\.?[sk]|united|netherlands|city|country|suburbs|mountains|north|south|east|west|bay)
    | (?:step|line|chapter|page|section|main|master|another|next|using|fear|hope|it|this|that)\b
    | \S*[/_]
""")
_FACT = either(rf"""
    my (?:first |last |full )?name(?: is|'s) (?!not|on|in|missing|wrong|spelt|spelled)\w+
    | (?:you can |just )?call me
      (?!back|when|if|at|on|later|tomorrow|crazy|old|a |an |out|stupid|paranoid)\w+
    | i go by \w+
    | my (?:pronouns|time ?zone|birthday|native language|mother tongue|hobby|hobbies) (?:is|are)
    | my (?:least |all.time )?(?:favou?rite|preferred) (?!part|one|option){_FEW_WORDS}(?:is|are)
      (?!th(?:is|at))\w+
    | (?:my|our) (?:tech |main |usual )?(?:stack|os|editor|ide|shell|operating system|daily driver)
      is
      (?!not|broken|crash|slow|show|freez|giv|empty|full|overflow)\w+
    | {_I_AM} an? (?!bit|little|lot){_FEW_WORDS}{ROLE}(?= (?:at|in|from|for|with|who|and|by|now|of
      |on|\w+ing)\b|$)
    | {_I_AM} an? (?:morning person|night owl|early bird|(?:cat|dog|people) person
      |native \w+ speaker)
    | i am (?:an? )?\d\d?.years?.old | i am \d\d(?: now)?$
    | (?:i|we) (?:now |no longer |do not )?live
      (?:in|near|on|alone|with|outside) ?(?!{_NO_PLACE})\w*
    | (?:{_I_AM} (?:based|living) in|i am (?:originally )?from|i grew up in) (?!{_NO_PLACE})\w+
    | (?:i|we) (?:have )?(?:recently )?(?:moved|relocated) (?:back )?to (?!{_NO_PLACE}|an? )\w+
    | i (?:now |no longer |do not )?work
      (?:as an?|(?:at|for) (?!it|this|that)\w+|from home|remotely|nights|(?:full|part).time)
    | i work in (?!the|this|that|a branch)\w+ | i (?:got|have|started) a new job
    | i (?:quit|left) my job
    | {_I_HAVE} (?:an?|no|one|two|three|four|five|\d)
      {_FEW_WORDS}{KIN}(?! (?:process|node|class|comp|elem|th[er]))
    | (?:i do not|i no longer) (?:have|own)
      an? (?:car|driv\S+ licen[sc]e|tv|smartphone|oven|garden|yard)
    | i (?:drive|own|ride) an? \w+ | i (?:have|rent) an? {_FEW_WORDS}(?:apartment|backyard|balcony)
    | i (?:am on|am using|use|run|am running|work on|develop on)
      (?:an? )?(?:m\d )?{SYSTEM}(?! (?:form|api|func))
    | i speak (?!too|to|with|of|for)\w+ | english is not my (?:first|native) language
""")
_TOOL = either("""
    (?:i|we) (?:now |all )?(?:use|(?:code|program|write|develop) in|indent with|deploy (?:to|on
      |with))
    | (?:our|my|the) (?:team|company|project|repo|codebase)
      (?:always |only |never )?(?:uses|prefers|follows)
    | this (?:project|repo|repository|codebase) (?:always |only |never )?(?:uses|follows)
""")
_CONVENTION = r"(?:our|the team|house) (?:\w+ )?(?:convention|policy|rule|standard|style) is\b"

_FROM_NOW_ON = either(r"""
    from (?:now|here) on | going forward | henceforth | ^in (?:the )?future
    | from this point (?:on|forward)
    | (?:in|for) (?:all )?(?:future|your|all) (?:answers|replies|responses|conversations|chats)
    | (?:whenever|every time|any ?time|each time) (?:i ask|you (?:write|answer|reply|give|suggest))
    | when i ask | ever again | at all times
""")
_MANNER = either(r"""
    emojis? | emoticons | em.?dashes | bullet(?: point)?s | markdown | disclaimers | jargon
    | preambles?
    | exclamation (?:marks|points) | filler | flattery | apologi[sz]\w+ | summaries | headings
    | caveats
""")
_ASKING = r"(?:(?:can|could|will) you (?:please )?|i (?:want|need) you to |you (?:should|must) )?"
_ALWAYS = either(f"""
    {_ASKING}(?:(?:remember|make sure|be sure) (?:to|you) )?(?:always|never(?: ever)?|do not ever)
    (?:please )?{COMMAND}
""")
_ORDER = either(rf"""
    {_ASKING}(?:stop|quit) (?:using|adding|saying|apologi[sz]ing|asking|putting|including
      |suggesting|calling me|being|ending|starting (?:every|each|your)|repeating|recommending
      |explaining|telling me|writing(?! and))
    | (?:keep|make) (?:all )?(?:your )?(?=(?:answers|replies|responses|explanations) (?!coming))
    | (?:you (?:can|may)|feel free to|it is (?:ok|okay|fine) to)
      (?:use|add|include|answer|reply|speak|write in)
      (?=.*\b(?:again|now|after all)$)
    | you (?:can stop|no longer (?:need|have) to)
      (?:us|add|includ|answer|repl|speak|writ|call|cit)\w*
    | (?:you can )?go back to (?:using|answering|replying|speaking|writing)
    | (?:do not|never) call me | no more(?= {_MANNER})
    | do not (?:use|add|include|suggest)(?=.* any more$)
""")
_BARE_ORDER = LazyPattern(
    rf"(?:no|do not (?:use|add|include)|avoid) (?:any )?{_MANNER}(?: or \w+)?(?: please| ever)?$"
)

_POINTING = one_of(
    "it its this that these those them you your yours u him her both either neither one"
)
_POINTS_AT_ONCE = either(rf"""
    (?:(?:not )?to \w+ |\w+ing )?(?:{_POINTING}(?![\w-])|(?:how|what|where|which|option|version
      |plan)\b)
    | \d+ t?here\b
    | (?:not )?to (?:know|see|think|believe|hear|say|admit|ask|bother|be a pain|break it)\b
    | (?:not(?: to)?|to|so|too|more|either|all of (?:it|them)|yet|now|again|[a-d]|#?\d+)?$
""")
_FOR_NOW = pattern_of(r"""
    \bthis\b(?! (?:project|repo|repository|codebase|team|company|house))
    | \bthese\b(?! days) | \bthat(?: one)?$ | \b(?:in|for|on) that\b
    | \b(?:for now|right now|today|tonight|at the moment|for the moment|above|below|so far|yet)\b
    | \byour (?:idea|suggestion|approach|plan|solution|version|advice|point)
""")
_AT_HAND = one_of(r"""
    first second third last latter former other new old previous original current earlier same
    one ones way idea approach plan suggestion option version solution result output name naming
    layout design look wording tone title code function method change fix error bug test file class
    variable button structure fact part ending intro draft loop line
""")
_NAMES_WHAT_IS_AT_HAND = rf"(?:\w+ing |(?:not )?to \w+ )?(?:the|my|our) (?:\w+ )?{_AT_HAND}s?\b"
_NAMES_AN_IDEA = LazyPattern(
    r"the (?:idea|look|design)(?: and \w+)? of (?!the|this|that|it|your|my)"
)
_THE_KIND = either(r"""
    (?:taste|smell|texture|feel|feeling|scent|flavou?r|sound|convenience|comfort|freedom) of
    | outdoors | beach | sea | ocean | mountains
    | cold | heat | gym | colou?r \w+ | \w+ system | oxford comma | (?:window|aisle) seat | bus
    | train
    | subway | metro | countryside | terminal | command line | news | office
    | \w+ (?:genre|diet|method)
""")
_NAMES_ONE_THING = LazyPattern(
    rf"(?:(?:not )?to \w+ |\w+ing )?(?:the|my) (?!{_THE_KIND}|own|\w+ (?:black|with|hot))"
)
_SAYS_WHAT_FOR = LazyPattern(r"\b(?:to|the|it|an?|when|which|that)\b")

_STATES_A_FACT = LazyPattern(rf"(?:{_LIMIT}|{_FACT}|{_CONVENTION})(?!\w)")
_STATES_A_JUDGEMENT = LazyPattern(rf"(?:{_JUDGEMENT})(?! (?:it|that|the|your|myself)\b)")
_STATES_AN_EFFECT = LazyPattern(rf"(?!(?:the|my|which|what|i|we)\b)(?:\S+ ){{1,8}}?{_EFFECT}\b")
_SAYS_FOR_EVER = LazyPattern(rf"\b{_FROM_NOW_ON}\b")
_SAYS_ONLY_FOR_EVER = LazyPattern(
    rf"(?:{_LEAD_IN} )*{_FROM_NOW_ON}(?:$|(?<=ask)|(?<=write)|(?<=answer))"
)
_OPENS_FOR_EVER = LazyPattern(rf"^{_FROM_NOW_ON} ")
_COMMANDS = LazyPattern(
    rf"{_ASKING}(?:please |only |always |never |do not |let us |we )?"
    rf"{COMMAND}\b(?! (?:this|that|it) (?:going|from))"
    r"|no (?!i\b)\w+|i (?:want|would like|prefer) (?!to)"
)
_ORDERS_WHAT_IS_AT_HAND = LazyPattern(rf"(?:the|it|that|them)\b|{_NAMES_WHAT_IS_AT_HAND}")
_PARTICULAR = LazyPattern(f"{_POINTS_AT_ONCE}|{_NAMES_WHAT_IS_AT_HAND}")

# Each is matched up to its object.
_FORM_END = r"(?:(?<= )|(?!\w) ?)"
_ALWAYS_FORM = LazyPattern(_ALWAYS + _FORM_END)
_ORDER_FORM = LazyPattern(_ORDER + _FORM_END)
_AVERSION_FORM = LazyPattern(_AVERSION + _FORM_END)
_TASTE_FORM = LazyPattern(_TASTE + _FORM_END)
_TOOL_FORM = LazyPattern(_TOOL + _FORM_END)


def is_lasting(clause: str, *, is_in_task: bool) -> bool:
    """Of a clause that is `spelt_out`. In a task, "never use X" is one of its terms."""
    said = _EMPHASES.sub("", _LEAD_INS.sub("", clause))
    if _is_order(said, is_in_task):
        return True
    if _STATES_A_FACT.match(said):
        return not re.search(r"\b(?:today|tonight|this (?:morning|week|evening))\b", said)
    if _FOR_NOW.search(said):
        return False
    return _is_aversion(said) or _is_taste(said) or _names_a_tool(said)


def is_for_ever(clause: str) -> bool:
    """Whether an order in it is a standing one."""
    return bool(_SAYS_FOR_EVER.search(clause))


def is_only_for_ever(clause: str) -> bool:
    """Whether it makes the order that follows it a standing one."""
    return bool(_SAYS_ONLY_FOR_EVER.match(clause))


def is_command(clause: str) -> bool:
    said = _LEAD_INS.sub("", clause)
    return bool(_COMMANDS.match(_OPENS_FOR_EVER.sub("", said)))


def _is_order(said: str, is_in_task: bool) -> bool:
    if is_in_task or _FOR_NOW.search(said):
        return False
    if _BARE_ORDER.match(said):
        return True
    rest = _after(_ALWAYS_FORM, said)
    if rest is not None:
        return not re.match(r"(?:it|that|them|never)\b", rest)
    rest = _after(_ORDER_FORM, said)
    return rest is not None and not _ORDERS_WHAT_IS_AT_HAND.match(rest)


def _is_aversion(said: str) -> bool:
    rest = _after(_AVERSION_FORM, said)
    return rest is not None and (_is_general(rest) or bool(_NAMES_AN_IDEA.match(rest)))


def _is_taste(said: str) -> bool:
    if _STATES_A_JUDGEMENT.match(said):
        return True
    if _STATES_AN_EFFECT.match(said):
        return _is_general(said) and not re.match("they", said)
    rest = _after(_TASTE_FORM, said)
    if rest is None or re.search(r"\b(?:t?here|instead)$|^\w+ better$", rest):
        return False
    return _is_general(rest) and not _NAMES_ONE_THING.match(rest)


def _names_a_tool(said: str) -> bool:
    rest = _after(_TOOL_FORM, said)
    if rest is None or re.match(r"(?:my|our)\b", rest):
        return False
    return _is_general(rest) and not _SAYS_WHAT_FOR.search(rest)


def _is_general(rest: str) -> bool:
    return not _PARTICULAR.match(rest)


def _after(form: LazyPattern, said: str) -> str | None:
    found = form.match(said)
    return said[found.end() :] if found else None
