"""The words for a password in other languages, and the few around them that matter."""

from dume.core.redaction.scanning import Cue, any_of, words

# Words in Latin letters. They end a name, as in `WLAN-Passwort` or `db_senha`.
LATIN_NAMES = any_of(
    """
    passwort kennwort passord(?:et)? mot_?de_?passe palavra_passe wachtwoord contrase[ñn]a senha
    has[łl]o heslo lösenord(?:et)? adgangskoden? kodeord jelsz[óo] jelszavam
    [şŞ]ifre(?:m|si|niz)? kata_sandi mật_khẩu lozinka
    (?:wlan|wi_?fi|wpa2?|netzwerk|sicherheits)_?schl(?:ü|ue)ssel
    """
)
# These also mean something else, such as a key or a word.
DOUBTFUL_NAMES = any_of("clave parol[aă](?:m|sı)? mdp")
PLURAL_NAMES = any_of("passwörter kennwörter wachtwoorden contrase[ñn]as senhas mots.de.passe")
LATIN_CUES = (
    Cue("htwoord", after="wac"),
    Cue("kennwort"),
    Cue("kennw?rter"),
    Cue("schl", followed_by=r"(?:\?|ue)ssel"),
    Cue("passord"),
    Cue("passe", followed_by=r"(?:(?<=de[ _]passe)|(?<=depasse)|(?<=palavra-passe))"),
    Cue("parol", followed_by=r"[a?]"),
    Cue("p ", after="md"),
    Cue("p:", after="md"),
    Cue("contrase"),
    Cue("clave", followed_by=r"\b"),
    Cue("ha", after="sen"),
    Cue("heslo"),
    Cue("haslo"),
    Cue("has?o"),
    Cue("kode", after="adgangs"),
    Cue("kodeord"),
    Cue("kata sandi"),
    Cue("kh?u", after="m?t "),
    Cue("ka", after="lozin"),
)
# Words that have no cue: they are looked for in any text that goes beyond ASCII.
OTHER_NAMES = (
    r"парол[ьяюеи]м?|Парол[ьяюеи]м?|ПАРОЛЬ|κωδικός(?: πρόσβασης)?|Κωδικός(?: πρόσβασης)?|密[码碼]"
    r"|口令|パスワード|暗証番号|비밀번호|비번|패스워드|암호(?!화)"
    r"|كلمة (?:المرور|السر|مرور)|رمز عبور|סיסמ[הא]"
    r"|पासवर्ड|পাসওয়ার্ড|รหัสผ่าน"
)
# More words for a password, which only need to be known as the label of a form's field.
LABELS = any_of(
    """
    parol[aăe] parool salasana contrasenya contrasinal pasahitza geslo slaptažodis lykilorð wagwoord
    pasvorto kata_laluan парола лозинка συνθηματικό گذرواژه ססמה
    """
)
# The stems of "confirm" and "repeat".
CONFIRM = any_of(
    """
    confirm conferm bestätig wiederhol bevestig herhaal bekr[äæe]ft potwierd powtórz potvr[dď]
    vahvist onayla rep[ei]t répét ripet подтвер повтор підтверд 確認 确认 확인 تأكيد
    """
)
ACCENTED_NAMES = "şifre|Şifre|ó(?<=[Jj]elszó)|ösenord"

IS = any_of("ist lautet war est était c'est es era é è is är er je jest to on adalah là este это")
ATTACHED_IS = any_of("就?是 为 為 は 는 은 คือ")
MY = any_of(
    """
    mein unser das mon notre le mi nuestra la minha nossa a mia nostra mijn ons het moje nasze mitt
    min vårt мой наш
    """
)
AS = any_of("als comme como come som jako как ως")
OF = words(
    """
    für von vom zu zum des de du pour sur del para do da di per della voor van för til till dla pro
    от для к у untuk của user benutzer utilisateur usuario usuário utente gebruiker пользователя
    """
)
# Before where a password is kept, or where it fails.
PLACE = any_of(
    """
    in im bei beim unter seit en dans sous depuis em nel nella op bij в во до после через
    archivo fichero fichier datei arquivo файле ticket тикет
    """
)
CHANGED = any_of("ändert cambi chang modifi mud alter wijzig")
# Such as "wrong", "required" and "expired". Their endings stand for the many participles.
STATES = (
    any_of(
        """
        falsch richtig korrekt leer weg sicher unsicher geheim schwach stark kurz lang neu alt
        optional erforderlich abgelaufen unbekannt vergessen gleich gut ok
        keine?s? aucun ninguna nenhuma nessuna geen brak
        faux bon vide faible fort court long requis obligatoire invalide valide incorrect correct
        facultatif nul simple perdu inconnu
        débil fuerte corta larga buena mala nueva segura insegura vacía obligatoria necesaria
        opcional correcta incorrecta secreta fácil
        fraca forte curta longa vazia obrigatória necessária correta incorreta
        debole vuota corta lunga sicura obbligatoria necessaria corretta scaduta richiesta
        fout onjuist juist leeg verplicht vereist verlopen zwak sterk veilig goed veranderd
        vervallen fel feil forkert tomt svagt špatné prázdné puste błędne wymagane salah sai
        """
    )
    + r"|(?:un)?ge\w+(?:t|en)|\w+(?:ig|lich|bar|iert|é|ée|ble|[ai]d[ao]|at[ao]|ante|ente)"
)
