"""The cues in other languages than English."""

from dume.recall.cues.language import FEW_WORDS, TOPIC, Language

_GERMAN = Language(
    openers=(r"hallo|moin|servus|guten (?:morgen|tag|abend)|also|gut|na|und|ja|bitte|jetzt",),
    closers=(r"bitte|noch ?mal|noch|gleich|eigentlich|danke|wieder",),
    go_on=(
        r"wo (?:waren wir|war ich|sind wir(?=.* ?stehen)|bin ich(?=.* ?stehen))"
        r"(?: (?:denn|gestern|zuletzt|gerade|noch ?mal"
        r"|eigentlich|(?:das |beim )?letzten? mal)){0,3}"
        r"(?: stehen ?geblieben)?",
        rf"wo (?:haben wir|hatten wir|habe? ich){FEW_WORDS} aufgehört",
        rf"(?:woran|an was) (?:haben wir|habe? ich){FEW_WORDS} gearbeitet",
        r"was haben wir (?:gestern|zuletzt|(?:das |beim )?letzte[sn]? mal) gemacht",
        r"(?:lass uns|mache?|machen wir) (?:bitte )?(?:da |dort )?weiter ?(?:machen)?[, ]"
        rf"wo (?:wir|ich){FEW_WORDS} (?:aufgehört|stehen ?geblieben|waren)(?: \w+)?",
    ),
    resume=(
        r"(?:mache? |machen wir |lass uns )?(?:bitte )?weiter(?: ?machen| gehts)?|fahre? fort",
    ),
    forget=(
        r"vergiss(?: bitte)?(?: alles)?[, ]"
        rf"(?:was ich(?: dir)? (?:über|zu|zum|zur|von)|dass ich) {TOPIC}",
        r"(?:vergiss|lösche?)(?: bitte)?(?: alles)?[, ]was du "
        rf"(?:dir )?über {TOPIC} (?:weißt|hast)",
        r"vergiss(?: bitte)? meinen? (?:adresse|namen|telefonnummer|geburtstag)",
        rf"(?:lösche?|entferne?|streiche?) {TOPIC} aus deine[mrn] "
        r"(?:gedächtnis|erinnerung(?:en)?)",
    ),
    mentions=(r"\bübersetze?\b",),
)

_FRENCH = Language(
    openers=(r"salut|bonjour|bonsoir|bon|alors|donc|et|oui|daccord|stp|svp|sil (?:te|vous) plaît",),
    closers=(r"déjà|stp|svp|sil (?:te|vous) plaît|merci",),
    go_on=(
        r"(?:où (?:est ce qu(?:e |on ))?(?:en étions nous|en était on|en étais je|nous en étions"
        r"|(?:on )?en était|jen étais|en (?:étions|sommes) nous restés"
        r"|nous (?:sommes|étions) nous arrêtés|(?:on )?s(?:est|était) (?:on )?arrêtés?)"
        r"|on en était où|jen étais où|on s(?:est|était) arrêtés? où"
        r"|sur quoi (?:est ce qu(?:e |on ))?(?:je |on |nous )?travaill(?:ais|ait|ions)(?: \w+)?)"
        r"(?: hier| la dernière fois)?",
        r"(?:on )?(?:reprenons|reprends?|reprenez|continuons|continuez?) (?:là )?où "
        rf"(?:on|nous|je|jen) {TOPIC}",
    ),
    resume=(r"(?:on )?continue[zr]?|continuons|poursuis|poursuivez|reprends|reprenons",),
    forget=(
        r"oubliez? (?:tout )?(?:ce que (?:je tai|je vous ai|jai) dit|ce que (?:tu sais|vous savez))"
        rf" (?:sur|à propos|au sujet|concernant|de) {TOPIC}",
        rf"oubliez? (?:que (?:je|jai|jhabite) {TOPIC}|mon (?:adresse|nom|numéro))",
        rf"(?:efface|supprime|retire)z? {TOPIC} de (?:ta|votre) mémoire",
        rf"(?:efface|supprime)z? (?:tout )?ce que (?:tu sais|vous savez) {TOPIC}",
    ),
    mentions=(r"\btradui(?:s|sez)\b",),
)

_SPANISH = Language(
    openers=(r"hola|buenas|buenos días|bueno|vale|entonces|y|sí|a ver|por favor|porfa|oye",),
    closers=(r"por favor|porfa|gracias",),
    go_on=(
        r"(?:(?:en |por )?dónde (?:estábamos|íbamos|(?:nos )?quedamos|me quedé|lo dejamos"
        r"|nos habíamos quedado)|en qué (?:estábamos|íbamos|(?:nos )?quedamos)"
        r"|en qué (?:estaba|estábamos|estuve|estuvimos) trabajando|qué estábamos haciendo)"
        r"(?: ayer| la última vez)?",
        r"(?:sigamos|sigue|seguimos|continuemos|continúa|continuar|retomemos|retoma) "
        r"(?:desde |por |en )?donde (?:lo dejamos|(?:nos )?quedamos|lo dejé|estábamos)(?: ayer)?",
    ),
    resume=(r"(?:continúa|continuar|continuemos|sigue|sigamos|prosigue)(?: con la tarea)?",),
    forget=(
        r"(?:olvida|olvide|olvídate de|borra|elimina) (?:todo )?lo que "
        rf"(?:(?:te |le )?(?:dije|conté|he dicho)|sabes|recuerdas) (?:sobre|del?|acerca) {TOPIC}",
        r"olvida (?:que (?:te dije|dije|soy|vivo"
        rf"|tengo) {TOPIC}|mi (?:dirección|nombre|teléfono))",
        rf"(?:borra|elimina|quita) {TOPIC} de tu memoria",
    ),
    mentions=(r"\btradu(?:ce|zca)\b",),
)

_PORTUGUESE = Language(
    openers=(r"olá|oi|bom dia|boa (?:tarde|noite)|então|bom|e|sim|pode|vamos",),
    closers=(r"mesmo|obrigad[oa]",),
    go_on=(
        r"(?:onde (?:é que |foi que )?(?:(?:nós )?(?:paramos|estávamos|ficamos)|(?:eu )?parei"
        r"|a gente (?:parou|estava))"
        r"|(?:em|no) que (?:eu |nós |a gente )?(?:estava|estávamos) (?:trabalhando|a trabalhar)"
        r"|o que (?:nós )?estávamos (?:fazendo|a fazer))(?: ontem| da última vez)?",
        r"(?:continu|retom)(?:ar|e|a) (?:de )?onde "
        r"(?:paramos|parei|ficamos|a gente parou)(?: ontem)?",
    ),
    resume=(r"prossiga|prosseguir|segue",),
    forget=(
        r"(?:esqueça|esquece|apague|apaga) (?:tudo )?(?:o )?que "
        r"(?:(?:eu )?(?:te |lhe )?(?:disse|falei|contei)"
        rf"|(?:você )?(?:sabes?|lembra)) sobre {TOPIC}",
        rf"(?:esqueça|esquece) (?:que eu {TOPIC}|(?:o )?meu (?:endereço|nome|telefone))",
        rf"(?:apague|apaga|remova|remove) {TOPIC} da (?:sua|tua) memória",
    ),
    mentions=(r"\btraduza?\b",),
)

_ITALIAN = Language(
    openers=(r"ciao|buongiorno|buonasera|allora|dunque|quindi|bene|per favore",),
    closers=(r"per favore|grazie|pure",),
    go_on=(
        r"(?:dove? ?eravamo(?: rimasti| arrivati)?|dove? ?ero (?:rimast|arrivat)[oa]"
        r"|dove ci (?:siamo|eravamo) fermati|a che punto eravamo(?: rimasti)?"
        r"|(?:a|su) (?:che )?cosa (?:stavo|stavamo) lavorando|cosa stavamo facendo)"
        r"(?: ieri| lultima volta)?",
        r"(?:riprendiamo|riprendi|continuiamo|continua) da dove? ?"
        r"(?:eravamo rimasti|ci (?:siamo|eravamo) fermati|(?:abbiamo|avevamo) lasciato)(?: ieri)?",
    ),
    resume=(r"continuiamo|prosegui|procedi|vai avanti|riprendi",),
    forget=(
        r"(?:dimentica|cancella) (?:tutto )?(?:quello|ciò|quel) che "
        rf"(?:(?:ti )?ho detto|sai|ricordi) (?:su\w*|di|riguardo) {TOPIC}",
        rf"dimentica (?:che (?:ti ho|ho|sono|vivo) {TOPIC}|il mio (?:indirizzo|nome|numero))",
        rf"(?:cancella|elimina|rimuovi) {TOPIC} dalla tua memoria",
    ),
    mentions=(r"\btraduci\b",),
)

_DUTCH = Language(
    openers=(r"hoi|goedemorgen|goedemiddag|oké|dus|goed|nou|en|alsjeblieft",),
    closers=(r"ook alweer|alweer|alsjeblieft|alstublieft|aub|graag|maar",),
    go_on=(
        r"waar (?:waren we|was ik|(?:zijn we|ben ik)(?=.* ge))"
        r"(?: gisteren| ook alweer| (?:de )?vorige keer){0,2}(?: gebleven| gestopt| mee bezig)?",
        r"(?:ga|laten we) (?:verder|door) ?(?:gaan)? waar (?:we|ik) (?:gisteren )?"
        r"(?:gebleven (?:waren|zijn|was)|(?:waren|zijn|was) gebleven)",
    ),
    resume=(r"ga (?:maar )?(?:verder|door)|doorgaan|verder(?: ?gaan)?",),
    forget=(
        rf"(?:vergeet|wis|verwijder) (?:alles )?wat (?:ik|je) (?:\w+ ){{0,3}}over {TOPIC}",
        rf"vergeet (?:dat ik {TOPIC}|mijn (?:adres|naam|telefoonnummer))",
        rf"(?:wis|verwijder) {TOPIC} uit (?:je|jouw) geheugen",
    ),
    mentions=(r"\bvertaal\b",),
)

_RUSSIAN = Language(
    openers=(
        r"привет|здравствуй(?:те)?|так|итак|ну|ок|ладно|а|и|да|пожалуйста|давай(?:те)?|напомни",
    ),
    closers=(r"пожалуйста|спасибо",),
    go_on=(
        rf"(?:на чём|где) (?:мы|я){FEW_WORDS} (?:остановил(?:ись|ся|ась)|закончили)"
        r"(?: вчера| в прошлый раз)?",
        r"(?:над чем (?:мы|я)(?: вчера)? работал[аи]?|что мы (?:вчера делали|делали(?= в)))"
        r"(?: вчера| в прошлый раз)?",
        r"продолж(?:им|и|ай) с (?:того )?(?:места|момента)[, ](?:где|на котором) "
        r"(?:мы )?(?:остановились|закончили)",
    ),
    resume=(r"продолж(?:ай|айте|и|им|ить|аем)(?: работу| задачу)?|дальше",),
    forget=(
        r"(?:забудь|удали|сотри)(?:те)?(?:[, ]пожалуйста)?(?:[, ](?:всё|то|о том))?[, ]что "
        r"(?:я (?:тебе |вам )?(?:говорил|сказал|рассказывал"
        rf"|писал)а?|ты (?:знаешь|помнишь))[, ]{TOPIC}",
        r"забудь(?:те)? (?:мой адрес|моё имя|мой номер)",
        rf"(?:удали|сотри|убери)(?:те)? (?:{TOPIC} )?из своей памяти[^|]*",
    ),
    mentions=(r"\bпереведи(?:те)?\b",),
)

_CHINESE = Language(
    openers=(r"你好|您好|好的|好|嗯|那么|那|所以|[请請]你?|麻烦你?|帮我|让?我们|我們|咱们",),
    closers=(r"[了啦吧呢啊呀]|[来來][着著]|谢谢",),
    go_on=(
        r"我?(?:上次|上回|昨天|之前|[刚剛]才)?(?:我[们們]?)?"
        r"(?:[说說聊做讲講写]|[进進]行)到哪[里裡儿兒]?(?:一步)?",
        r"我?(?:上次|上回|昨天|之前)(?:我[们們]?)?(?:在做|在忙|做了)些?(?:什[么麼]|啥)",
        r"(?:[继繼][续續]|接[着著])(?:上次|上回|昨天)(?:的|没做完的)?"
        r"(?:工作|任[务務]|[对對会會][话話]|[进進]度|[继繼][续續]|做)?",
        r"[从從](?:我[们們])?(?:上次|上回|昨天)[^|,]{0,6}地方(?:[继繼][续續]|[开開]始)",
    ),
    resume=(r"[继繼][续續](?:任[务務]|工作|做)?|接[着著][做来來]",),
    forget=(
        r"忘[记記掉了]掉?我(?:之前|[刚剛]才)?(?:[跟和对]你)?(?:[说說]|告[诉訴]你|提到)[过過]?的?"
        rf"[关關有]{TOPIC}",
        r"忘[记記掉]掉?(?:[关關][于於]我的[^|,]*|我的(?:地址|名字|住址|电话|生日))",
        rf"把(?:我|[关關][于於]){TOPIC}忘[掉了]",
        rf"(?:把{TOPIC})?[从從]你的[记記][忆憶][中里裡](?:[删刪清移][除掉])[^|]*",
        rf"(?:[删刪清][除掉])你?的?(?:[对對]|[关關][于於]){TOPIC}的[记記][忆憶]",
        rf"(?:不要|[别別])[记記]住{TOPIC}",
    ),
    mentions=(r"翻[译譯](?:成|一下|[为為:])",),
)

_JAPANESE = Language(
    openers=(r"こんにちは|おはよう(?:ございます)?|さて|では|じゃあ|えっと|ええと|それで|はい",),
    closers=(r"ください|下さい|を?お願い(?:します)?|くれ|ほしい|[かねよ]|っけ",),
    go_on=(
        r"(?:前回|昨日|さっき)?は?どこまで(?:やった|やりました|話した|話しました|進んだ|進みました"
        r"|進めた|(?:やって|話して|進んで)い?(?:た|ました)|でした|だった)(?:んだ|んです)?",
        r"(?:前回|昨日)は?何(?:を|の作業を)?(?:して|やって)い?(?:た|ました)(?:んだ|んです)?",
        r"(?:前回|昨日|この前)の(?:作業の)?続き(?:から|を)?"
        r"(?:始め(?:よう|て|ましょう)|や(?:ろう|って|りましょう)|再開(?:して|しよう)?|しよう)?",
    ),
    resume=(
        r"(?:作業を|タスクを)?"
        r"(?:続けて|続けましょう|続けよう|続行(?:して)?|再開(?:して)?)|続き(?:を|から)?",
    ),
    forget=(
        r"[^|,]*(?:について|に関して)[^|,]{0,8}"
        r"(?:言った|話した|伝えた|覚えている)(?:こと|内容)[はを]"
        r"(?:全部|すべて)?(?:忘れて|消して|削除して)",
        r"私の[^|,]+[はを](?:忘れて|覚えないで|記憶しないで)",
        r"[^|,]*記憶(?:から|を)[^|,]{0,20}(?:消して|削除して|消去して)",
    ),
    mentions=(r"訳して",),
)

OTHER_LANGUAGES = (
    *(_GERMAN, _FRENCH, _SPANISH, _PORTUGUESE, _ITALIAN),
    *(_DUTCH, _RUSSIAN, _CHINESE, _JAPANESE),
)
