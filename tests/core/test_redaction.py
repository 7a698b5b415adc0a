import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dume.core.redaction import Redacted, redact, redact_value
from dume.core.redaction.keyed import keyed_values

BODY = "aB3dE5gH7j" * 4
TOKENS = [
    ("dume_key", "dume-" + "sk-" + BODY),
    ("openai_key", "sk-" + BODY),
    ("openai_key", "sk-" + "proj-" + "a_b-" + BODY),
    ("anthropic_key", "sk-" + "ant-api03-" + BODY),
    ("openrouter_key", "sk-" + "or-v1-" + "0f" * 32),
    ("groq_key", "gsk" + "_" + BODY),
    ("github_token", "ghp" + "_" + BODY),
    ("github_token", "github" + "_pat_" + BODY),
    ("gitlab_token", "glpat" + "-" + BODY),
    ("slack_token", "xoxb" + "-1234-5678-" + BODY),
    ("aws_key", "AKIA" + BODY[:16].upper()),
    ("aws_key", "ABSK" + BODY + "+/" + BODY + "=="),
    ("google_key", "AIza" + BODY[:35]),
    ("google_key", "ya29" + "." + BODY),
    ("stripe_key", "sk" + "_live_" + BODY),
    ("huggingface_token", "hf" + "_" + BODY),
    ("npm_token", "npm" + "_" + BODY),
    ("pypi_token", "pypi" + "-Ag" + BODY),
    ("sendgrid_key", "SG" + f".{BODY}.{BODY}"),
    ("api_key", "xai" + "-" + BODY),
    ("jwt", "eyJ" + f"{BODY}.eyJ{BODY}.{BODY}"),
]
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
PEM = f"{BEGIN}\n{BODY}\n{BODY}+/\nabc=\n{END}\n"

FRAGMENTS = ["password", "API_KEY", "token", "=", ": ", " is ", " ", "\n", "\r\n", '"', "'", "\\"]
FRAGMENTS += ["hunter2", "Bearer ", "://", ":", "@h", "my ", ",", ".", "(", "é", BEGIN, END, BODY]
soup = st.lists(st.sampled_from([*FRAGMENTS, TOKENS[1][1], TOKENS[10][1]]), max_size=30)


@pytest.mark.parametrize(("kind", "token"), TOKENS, ids=[kind for kind, _ in TOKENS])
@pytest.mark.parametrize("shape", ["{}", "Łódź🌲 use {}.", 'API_KEY="{}"', "a\\n{}\\n", "?k={}&b"])
def test_provider_tokens(kind, token, shape):
    assert redact(shape.format(token)) == (shape.format(f"[REDACTED:{kind}]"), (kind,))


@pytest.mark.parametrize(
    ("shape", "secret", "kind"),
    [
        ("DB_PASSWORD={}", "not-a-real-one-123", "password"),
        ("!set note=DB_PASSWORD={} ok", "not-a-real-one-123", "password"),
        ("export PGPASSWORD={}\r\nA=1", "swordfish", "password"),
        ("DB_PASSWORD={}", "p@ss(w0rd);x&y", "password"),
        ("DB_PASSWORD={}", "long1" * 100, "password"),
        ("db:\n  password: {}\n  port: 1", "swordfish", "password"),
        ("POSTGRES_PASSWORD: {}", "SwordFish", "password"),
        ("password = {}", "hunter2", "password"),
        ('{{"clientSecret": "{}", "a": 1}}', 'two \\"words', "secret"),
        ('{{\\"password\\": \\"{}\\"}}', "hunter2", "password"),
        ("password: str = '{}'", "hunter2", "password"),
        ('os.environ["SMTP_PASS"] = "{}"', "hunter2", "password"),
        ("Server=db;Password={};User Id=me", "hunter2", "password"),
        ("mysql --password={} db", "swordfish", "password"),
        ("aws_secret_access_key = {}", BODY[:20] + "/" + BODY[:19], "api_key"),
        ("x-api-key: {}", "0f" * 16, "api_key"),
        ("token = '{}'", BODY, "token"),
        ("https://h/?access_token={}&page=2", "abc123", "token"),
        ("My password is {}.", "hunter2", "password"),
        ("my wifi password is {}", "swordfish", "password"),
        ("oh and the wifi pw is {}", "correct-horse-battery", "password"),
        ("The admin pwd is {}.", "swordfish", "password"),
        ("the password is “{}”", "correct horse", "password"),
        ("the API key is {}, thanks", BODY, "api_key"),
        ("postgres://me:{}@db:5432/app", "p@ss:word", "password"),
        ("redis://:{}@localhost", "swordfish", "password"),
        ("Authorization: Bearer {}", "abc123def", "bearer_token"),
        ("Authorization: Basic {}", base64.b64encode(b"me:hunter2").decode(), "basic_auth"),
        ("https://hooks.slack" + ".com/services/{}", f"T0/B0/{BODY}", "webhook"),
    ],
)
def test_only_the_secret_goes(shape, secret, kind):
    redacted = shape.format(f"[REDACTED:{kind}]")
    assert redact(shape.format(secret)) == (redacted, (kind,))
    assert redact(redacted) == (redacted, ())


PREFIXES = """
    sk-svcacct- gho_ ghs_ gldt- glagent- xapp-1- xoxp-1- GOCSPX- rk_test_ whsec_ pplx- csk- r8_
    tvly- tvly-dev- pcsk_ lsv2_pt_ dop_v1_ ntn_ shpat_ lin_api_ sbp_ glsa_ dp.st. nvapi- dckr_pat_
    sb_secret_ hvs. ATATT3x sntrys_
"""


@pytest.mark.parametrize(
    "token",
    [prefix + BODY for prefix in PREFIXES.split()]
    + [prefix + BODY[:16].upper() for prefix in ("ASIA", "ABIA", "ACCA")]
    + ["AGE-SECRET-KEY-1" + BODY * 2],
)
def test_every_prefix_has_a_cue(token):
    assert re.fullmatch(r"a \[REDACTED:\w+\] b", redact(f"a {token} b").text)


def test_a_token_in_a_url_is_redacted_once():
    once = redact(f"https://{TOKENS[0][1]}@host/repo").text
    assert once == "https://[REDACTED:dume_key]@host/repo"
    assert redact(once) == (once, ())


def test_private_keys():
    assert redact(PEM).text == f"{BEGIN}\n[REDACTED:private_key]\n\n\n{END}\n"
    assert redact(json.dumps(PEM)).text == json.dumps(f"{BEGIN}\n[REDACTED:private_key]\n{END}\n")
    assert redact(f"{BEGIN}\n{BODY}\ncut off").text == f"{BEGIN}\n[REDACTED:private_key]\ncut off"


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=100",
        "token = lexer.next()",
        "password: str",
        "password = get_password(user)",
        "connect(user=user, password=password)",
        "self.api_key = api_key",
        "API_KEY = os.environ['API_KEY']",
        "PASSWORD=settings.DB_PASSWORD",
        "password: userPassword,",
        "if password == other: pass",
        "DB_PASSWORD=${DB_PASSWORD}",
        "DB_PASSWORD=\nUSER=me",
        'password = ""',
        'api_key: "<your key>"',
        "token: ${{ secrets.GITHUB_TOKEN }}",
        '"password": "Enter your password"',
        'ENV_API_KEY = "OPENAI_API_KEY"; user_pass = "%s:%s" % login',
        "Pass `api_key=`, `auth_token=` or neither; the secret is URL-safe.",
        "PWD=/home/me/project2/some/long/path",
        "postgres://me:${PASSWORD}@db http://localhost:8095/a@b",
        "key = '4eb8195d-c71e-5dee-a08e-5e04f18bc3da'",
        "sha256: " + "0f" * 32,
        "primary_key=True, cache_key='" + BODY + "'",
        "My password is wrong. The password is stored as a hash. The secret is out.",
        "The key is practice; a bearer instrument needs basic understanding.",
        "Authorization: Bearer $TOKEN",
        "task-runner-for-a-very-long-name sk-learn-is-a-fine-library",
        f"if line == '{BEGIN}':\n    return parse(line)",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == Redacted(text, ())


@pytest.mark.parametrize(
    ("key", "value", "kind"),
    [
        ("DB_PASSWORD", "two plain\nwords", "password"),
        ("PASSWORD", "1234", "password"),
        ("OPENAI_API_KEY", "plain", "api_key"),
        ("OPENAI_API_KEY", TOKENS[1][1], "openai_key"),
        ("GITHUB_TOKEN", "plain", "token"),
        ("JWT_SECRET_PROD", "plain", "secret"),
        ("TOKEN", BODY, "token"),
        ("NOTE", TOKENS[0][1], "dume_key"),
    ],
)
def test_a_secret_register_loses_its_whole_value(key, value, kind):
    marker = f"[REDACTED:{kind}]"
    assert redact_value(key, value) == (marker, (kind,))
    assert redact_value(key, marker) == (marker, ())


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("MAX_TOKENS", "100"),
        ("TOKEN_BUDGET", "350"),
        ("PRIMARY_KEY", "id"),
        ("PASSWORD_POLICY", "strict"),
        ("KEY", "value"),
        ("TOKEN", "comma"),
        ("SECRETARY", "Ann"),
        ("DB_PASSWORD", "${DB_PASSWORD}"),
    ],
)
def test_other_registers_keep_their_value(key, value):
    assert redact_value(key, value) == (value, ())


@given(soup.map("".join))
def test_redaction_is_idempotent_and_keeps_lines(text):
    once = redact(text)
    assert redact(once.text) == (once.text, ())
    assert once.text.count("\n") == text.count("\n")
    assert bool(once.kinds) == (once.text != text)


@given(st.text(), st.sampled_from(TOKENS), st.text())
def test_a_token_is_found_in_any_text(before, token, after):
    assert token[1] not in redact(f"{before} {token[1]} {after}").text


@pytest.mark.parametrize("unit", ["key=", "eyJ-", "://a:", BEGIN, " ", "a", 'token="', "sk-"])
def test_long_runs_are_read_to_the_end(unit):
    assert redact(unit * 5_000 + "\n.\nPASSWORD=hunter2").text.endswith("=[REDACTED:password]")


def test_a_password_with_an_unescaped_slash_leaves_its_url():
    redacted = redact("postgres://ana:Zq7k/Tm2x+c@db.example.com/shop").text
    assert redacted == "postgres://ana:[REDACTED:password]@db.example.com/shop"


@pytest.mark.parametrize("login", ["YW5hOlpxN2tUbTJ4MQ", "YW5hOnDkc3N3b3Jk"])
def test_a_basic_login_without_padding_or_in_latin_1(login):
    redacted = redact(f"Authorization: Basic {login}").text
    assert redacted == "Authorization: Basic [REDACTED:basic_auth]"


def test_a_yaml_anchor_ends_at_a_comma():
    text = "db: {password: &none,token: Zq7kTm2x}"
    assert [text[start:end] for _, start, end in keyed_values(text, "yaml")] == ["Zq7kTm2x"]
