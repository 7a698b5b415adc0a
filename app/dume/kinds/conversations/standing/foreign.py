"""The commonest lasting statements in nine other languages, as clauses that are `spelt_out`."""

from typing import NamedTuple

from dume.core.patterns import LazyPattern
from dume.kinds.conversations.standing.patterns import either, pattern_of


class Language(NamedTuple):
    lead_in: str  # what may come before a statement
    statement: str
    passing: str  # anywhere in a clause, it shows that the clause is about the matter at hand


_GERMAN = Language(
    lead_in="und|aber|also|übrigens|bitte|ach|hallo|eigentlich",
    statement=r"""
        ich (?:mag|liebe|hasse|bevorzuge|meide|vermeide|verabscheue|vertrage) \w+
        | ich (?:esse|trinke|fahre|trage|nutze|benutze|verwende|rauche|schaue|höre|lese|spiele)
          (?:\w+ )?(?:kein\w*|nie|nur|immer|gerne?|lieber|am liebsten|nicht mehr|wieder)\b
        | ich bin (?:\w+ ){0,3}(?:vega\w+|vegetari\w+|allergi\w+|diabetiker\w*|schwanger
          |\w*intolerant)
        | ich bin (?:\w*(?:entwickler|lehrer|ingenieur|student|programmierer)(?:in)?|arzt|ärztin)\b
        | ich bin (?:\d+ jahre alt|nach \w+ (?:um)?gezogen) | ich hei(?:ß|ss)e \w+ | mein name ist
        | ich habe (?:\w+ ){0,2}(?:\w*allergie|\w*intoleranz|(?:höhen|flug)angst|diabetes|asthma)
        | ich (?:wohne|lebe) (?:\w+ )?in \w+ | ich arbeite (?:als|bei) | meine? lieblings\w+ ist
        | wir (?:nutzen|benutzen|verwenden) \w+ | nenn mich \w+ | duze? mich
        | (?:ab (?:jetzt|sofort)|von nun an|in zukunft|künftig) (?!werde|wird|will)\w+
        | (?:antworte|schreibe?|verwende|benutze|nutze|sprich|gib|erkläre?)(?: mir)?(?: bitte)?
          (?:immer|nie|niemals|ab jetzt|ab sofort|künftig)\b
        | (?:immer|nie) .*(?:antworten|verwenden|benutzen|schreiben)$
    """,
    passing=r"""
        \b(?:dies\w*|dein\w*|heute|gerade)\b | ^(?:\w+ ){2,3}(?:das|es|den|die|dich|ihn)\b
    """,
)
_FRENCH = Language(
    lead_in="et|mais|au fait|en fait|bonjour|salut|s'il te pla[iî]t|stp",
    statement=r"""
        j'? ?(?:aime|adore|[ée]vite|habite) (?!bien$|beaucoup$)\w+
        | je (?:d[ée]teste|pr[ée]f[èe]re|hais) \w+
        | je (?:n'? ?)?(?:aime|utilise) (?:pas|plus|jamais|que) \w+
        | je (?:ne )?(?:mange|bois|supporte|fume|porte|conduis) (?:pas|plus|jamais|que)\b
        | je (?:ne )?suis (?:\w+ ){0,2}(?:v[ée]g[ée]ta\w+|v[ée]gane?|allergique|diab[ée]tique
          |intol[ée]rante?)\b
        | je suis (?:enceinte|d[ée]veloppeu\w+|ing[ée]nieure?|[ée]tudiante?|m[ée]decin|infirmi\w+)\b
        | je m'? ?appelle \w+ | je vis (?:[àa]|en|au) | je travaille (?:comme|chez)
        | j'? ?ai (?:\d+ ans|d[ée]m[ée]nag[ée]|une allergie|le vertige) | nous utilisons \w+
        | (?:d[ée]sormais|dor[ée]navant|[àa] partir de maintenant|[àa] l'avenir)\b
        | (?:r[ée]pond(?:s|ez)|utilisez?|[ée]cri(?:s|vez)|parlez?)(?:.moi)? toujours
        | n(?:'|e )(?:utilise|ajoute|mets|mette)z? (?:jamais|plus) | tutoie.moi | appelle.moi \w+
    """,
    passing=r"""
        \b(?:ce|cet|cette|ces|[çc]a|cela|celui|celle|ton|ta|tes|votre|aujourd'hui)\b
        | \b(?:l[ea] (?:premi|deuxi|second|derni)|l'id[ée]e)
    """,
)
_SPANISH = Language(
    lead_in="y|pero|por cierto|hola|por favor|en realidad|yo|a m[ií]|ahora|ya",
    statement=r"""
        (?:no )?me (?:gustan?|encantan?) (?!mucho$|nada$)\w+
        | (?:odio|prefiero|detesto|evito|no soporto) \w+
        | (?:no|nunca|s[oó]lo) (?:como|bebo|tomo|fumo|uso|conduzco|puedo comer) \w+
        | (?:no )?soy (?:\w+ )?(?:vegan[oa]|vegetarian[oa]|al[ée]rgic[oa]|diab[ée]tic[oa]
          |cel[ií]ac[oa])\b
        | soy (?:intolerante|programadora?|desarrolladora?|ingenier[oa]|estudiante|m[ée]dic[oa]
          |enfermer[oa])\b
        | me llamo \w+ | mi nombre es | vivo en \w+ | me (?:mud[ée]|he mudado) a
        | trabajo (?:como|de) \w+
        | tengo (?:\d+ años|alergia|diabetes|asma|miedo a) | usamos \w+ | ll[áa]mame \w+
        | (?:a partir de ahora|de ahora en adelante|desde ahora)\b
        | (?:resp[oó]nde|contesta|usa|escribe|h[áa]bla)(?:me)? siempre
        | siempre (?:resp[oó]nde(?:me)?|usa) (?:en|con)\b
        | (?:nunca (?:uses|añadas|pongas|incluyas)|deja de usar) \w+
    """,
    passing=r"""
        \b(?:est[aeo]s?|es[aeo]s?|tus?|hoy|c[oó]mo (?:queda|suena|se ve)|lo que)\b
        | \b(?:el|la) (?:primer|segund|[uú]ltim|idea|otr)
    """,
)
_PORTUGUESE = Language(
    lead_in="e|mas|ali[áa]s|ol[áa]|oi|por favor|na verdade|eu|agora|j[áa]",
    statement=r"""
        (?:n[ãa]o )?gosto (?:muito |mais )?de \w+
        | (?:adoro|odeio|prefiro|detesto|n[ãa]o suporto) \w+
        | (?:n[ãa]o|nunca|s[óo]) (?:como|bebo|fumo|uso|dirijo|posso comer) \w+
        | (?:n[ãa]o )?sou (?:\w+ )?(?:vegan[oa]|vegetarian[oa]|al[ée]rgic[oa]|diab[ée]tic[oa]
          |cel[ií]ac[oa])\b
        | sou (?:intolerante|programadora?|desenvolvedora?|engenheir[oa]|estudante|m[ée]dic[oa])\b
        | (?:o )?meu nome [ée] | chamo.me | me chamo | (?:moro|vivo) (?:em|no|na) \w+
        | trabalho como
        | (?:me mudei|mudei.me) para | tenho (?:\d+ anos|alergia|diabetes|asma|medo de altura)
        | (?:a partir de agora|de agora em diante|daqui (?:para|pra) (?:a )?frente)\b
        | (?:responda|responde|use|escreva|fale) sempre | sempre (?:responda|use|escreva)\b
        | (?:nunca (?:use|adicione|coloque|inclua)|par[ea] de usar) \w+
    """,
    passing=r"""
        \b(?:[dn]?(?:is[st]o|es[st][ae]s?)|sua|seu|tua|teu|hoje|voc[êe])\b
        | \b[oa] (?:primeir|segund|[uú]ltim|ideia|outr)
    """,
)
_ITALIAN = Language(
    lead_in="e|ma|comunque|ciao|per favore|in realt[àa]|io|a me|ora|adesso",
    statement=r"""
        (?:non )?mi (?:piace|piacciono) (?!molto$|tanto$)\w+
        | (?:preferisco|odio|adoro|non sopporto) \w+
        | non (?:mangio|bevo|fumo|guido|uso|posso mangiare)\b
        | (?:non )?sono (?:\w+ )?(?:vegan[oa]|vegetarian[oa]|allergic[oa]|diabetic[oa]|celiac[oa])\b
        | sono (?:un[oa]? )?(?:intollerante|incinta|sviluppat\w+|programmat(?:ore|rice)|ingegnere
          |student\w+)\b
        | mi chiamo \w+ | (?:vivo|abito) (?:a|in) \w+ | lavoro come | mi sono trasferit[oa]
        | ho (?:\d+ anni|un'allergia|il diabete) | usiamo \w+ | chiamami \w+
        | (?:d'ora in (?:poi|avanti)|da (?:ora|adesso) in poi)\b
        | (?:rispondi|usa|scrivi|parla)(?:mi)? sempre
        | non (?:usare|aggiungere|mettere) (?:mai|pi[ùu])
        | smetti(?:la)? di usare
    """,
    passing=r"""
        \b(?:quest\w+|quell\w+|tu[oa]|oggi|cos[ìi]|l'idea|piace come)\b
        | \b(?:il|la) (?:prim|second)[oa]
    """,
)
_DUTCH = Language(
    lead_in="en|maar|trouwens|hoi|hallo|graag|eigenlijk",
    statement=r"""
        ik (?:hou|houd) (?:niet |erg |veel )?van \w+ | ik (?:haat|vermijd) \w+
        | ik heb een hekel aan
        | ik (?:eet|drink|gebruik|draag|rook|lust)
          (?:geen|nooit|alleen|altijd|graag|liever|niet meer)\b
        | ik (?:heb liever|geef de voorkeur aan) | ik heet \w+ | mijn naam is
        | ik woon (?:nu )?in \w+
        | ik ben (?:\w+ ){0,2}(?:vegan\w*|vegetari\w+|allergisch|zwanger|\w*ontwikkelaar
          |programmeur)\b
        | ik ben (?:\d+ jaar|(?:naar \w+ )?verhuisd) | ik werk (?:als|bij)
        | ik heb (?:een \w*allergie|\w+vrees)
        | (?:we|wij) gebruiken \w+ | noem me \w+ | (?:vanaf nu|voortaan)\b
        | (?:antwoord|gebruik|schrijf|spreek|geef) (?:altijd|nooit|voortaan|vanaf nu)\b
    """,
    passing=r"\b(?:dit|deze|dat|die|jouw?|vandaag|de (?:eerste|tweede|laatste))\b",
)
_RUSSIAN = Language(
    lead_in="и|а|но|кстати|привет|пожалуйста|вообще|теперь|на самом деле",
    statement=r"""
        (?:я )?(?:очень |больше |теперь )?(?:не )?(?:люблю|обожаю|ненавижу|предпочитаю|избегаю) \w+
        | мне (?:очень |больше )?(?:не )?нрав[ия]тся \w+ | (?:я )?терпеть не могу \w+
        | я (?:больше |никогда )?не (?:ем|пью|курю|ношу|вожу|переношу|использую)\b
        | я (?:[—-] )?(?:больше не |не |теперь )?(?:веган|вегетариан|диабетик|аллергик|беременна)
        | я (?:[—-] )?(?:\w+.)?(?:программист|разработчик|инженер|врач|студент|учитель|дизайнер)
        | у меня (?:\w+ )?(?:аллергия|диабет|астма|непереносимость) | меня зовут
        | мне \d+ (?:лет|год)
        | (?:я )?живу в \w+ | я переехала? в | я работаю (?:в|\w+[ое]м)\b | мы используем \w+
        | (?:отныне|впредь|с этого момента) | (?:зови|называй) меня
        | (?:всегда|никогда не|больше не) (?:отвечай|пиши|используй|добавляй|говори|давай)
        | (?:отвечай|пиши|используй)(?:те)?(?: мне)? всегда
        | перестань(?:те)? (?:использовать|добавлять)
    """,
    passing=r"\b(?:эт(?!ого момента)\w+|тво\w+|тебя|сегодня|перв\w+|втор\w+|вариант|идея|как)\b",
)
_CHINESE = Language(
    lead_in="另外|对了|對了|其实|其實|顺便说一下|但是?|不过|而且|请|請|记住|記住",
    statement=r"""
        我(?:现在|現在|已经|已經|一直|平时|个人)?(?:不再|不太|不|很|非常|最|更|比较|特别
          |只)?(?:喜[欢歡]|讨厌|討厭|爱吃|偏好).
        | 我(?:现在|現在|已经|已經)?(?:从来不|從來不|从不|不再|不能|不|只)(?:吃|喝|抽烟|穿|开车).
        | 我[对對].{1,12}[过過]敏 | 我(?:现在|已经)?(?:不再|不)?(?:吃素|是素食)
        | 我(?:有|患有).{0,4}(?:糖尿病|哮喘|高血压|恐高)
        | 我是.{0,8}(?:程序员|程式設計師|工程[师師]|[学學]生|[医醫]生|老[师師]|护士|设计师|开发者)
        | 我叫(?![你他她了]). | 我的名字[是叫] | 我(?:现在|現在)?住在 | 我(?:已经)?搬到
        | 我今年\d+[岁歲] | 叫我.
        | 我[们們](?:团队|團隊|公司|项目)(?:都|一直)?使?用
        | (?:[从從][现現]在[开開]始|从现在起|今后|今後|以[后後](?=[请請都不别用只回]))
        | (?:总是|總是|始终|始終|一直|永远|永遠)(?:用|使用|不要|别) | (?:不要|别)再(?:用|使用|加)
    """,
    passing="[这這那]|你的|喜[欢歡][你它]|第[一二三]|今天|[吗嗎呢]$|什么|什麼",
)
_JAPANESE = Language(
    lead_in="ちなみに|実は|あと|でも",
    statement=r"""
        (?:[私僕俺]は|わたしは)?[^は]{1,30}[がは](?:大|あまり|一番)?(?:好き|嫌い|きらい
          |苦手)(?:です|だ|で|なの|じゃ|$)
        | (?:[私僕俺]は)?[^は]{0,20}(?:アレルギー(?:が|です|持ち|な)|(?:ベジタリアン
          |[ヴビ]ィ?ーガン|菜食主義者?)(?:です|で|だ|な|じゃ))
        | (?:[私僕俺]は)?[^は]{1,20}[はを](?:食べません|食べられません|食べない|飲みません
          |飲めません)
        | (?:[私僕俺]は)?[^は]{1,20}に(?:住んで(?:い?ます|い?る)|引っ越しました)
        | [私僕]の名前は | .{1,12}と申します | .{1,12}と呼んで
        | [私僕俺]は.{0,12}(?:エンジニア|プログラマー?|学生|医者|教師|歳)です
        | (?:今後|これから|今度から|常に|いつも|必ず).{0,40}(?:答えて|回答して|返事して|話して
          |使って|使わないで|書いて)(?:ください|下さい|ね|$)
    """,
    passing="[こそあ](?:の|れ(?!から)|っち|ちら)|今日|番目|ですか|ますか|あなた|彼",
)
_LANGUAGES = (
    _GERMAN,
    _FRENCH,
    _SPANISH,
    _PORTUGUESE,
    _ITALIAN,
    _DUTCH,
    _RUSSIAN,
    _CHINESE,
    _JAPANESE,
)
_PATTERNS = tuple(
    (
        LazyPattern(f"(?:(?:{each.lead_in})[ ,、，]*)*{either(each.statement)}"),
        pattern_of(each.passing),
    )
    for each in _LANGUAGES
)


def is_lasting(clause: str) -> bool:
    return any(form.match(clause) and not passing.search(clause) for form, passing in _PATTERNS)
