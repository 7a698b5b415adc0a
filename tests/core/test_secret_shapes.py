"""The places where people and programs put a secret, which `shapes/` lists."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dume.core.redaction import redact, redact_value

PASSWORDS = ["hunter2", "Tr0ub4dor&3", "Xk9#mP2$vL", "s3cr3t-P@ss", "Winter2031!"]
RANDOM = ["9f8b1c2d3e4f5a6b7c8d9e0f1a2b3c4d", "q7Lm2Xv9Rt4Kp8Zs1Wn6Yb3Hc5Jd0Fg"]
SECRETS = {"any_word": [*PASSWORDS, "swordfish"], "passwords": PASSWORDS, "random": RANDOM}


def shapes(name):
    lines = (Path(__file__).parent / "shapes" / f"{name}.txt").read_text("utf-8").splitlines()
    return [line.translate(str.maketrans("↵␍⇥", "\n\r\t")) for line in lines[2:]]


def holes(text):
    return re.sub(r"\[REDACTED:\w+\]", "§", redact(text).text)


EVERY_SHAPE = [shape for name in (*SECRETS, "unchanged") for shape in shapes(name)]


@pytest.mark.parametrize("name", SECRETS)
@pytest.mark.parametrize("around", ["{}", "Łódź 🌲 said:\n\n{}\n\nThanks."])
def test_the_secret_goes_and_nothing_else(name, around):
    wanted = [around.format(shape) for shape in shapes(name)]
    for secret in SECRETS[name]:
        assert [holes(shape.replace("§", secret)) for shape in wanted] == wanted


def test_what_only_stands_for_a_secret_stays():
    assert [holes(text) for text in shapes("unchanged")] == shapes("unchanged")


@pytest.mark.parametrize(
    "shape",
    [
        'smtp.login("ana", "§")',
        'os.environ.get("DB_PASSWORD", "§")',
        'curl -H "a: b" -u "ana:§" example.com',
        '<entry key="db.password">§</entry>',
        'page.fill("#password", "§")',
    ],
)
def test_code_in_a_json_string_loses_its_secret(shape):
    line = json.dumps({"code": f"{shape}\n"}, ensure_ascii=False)
    for secret in SECRETS["any_word"]:
        assert holes(f"[\n{line}\n{line}]".replace("§", secret)) == f"[\n{line}\n{line}]"


def test_what_stays_also_stays_in_a_json_string():
    strings = [json.dumps(text, ensure_ascii=False) for text in shapes("unchanged") if '"' in text]
    assert [holes(string) for string in strings] == strings


def test_a_password_that_was_cut_short_goes():
    assert holes("mysql -u root -pWinter203...") == "mysql -u root -p§"


def test_a_redacted_shape_stays_as_it_is():
    for shape in EVERY_SHAPE:
        once = redact(shape.replace("§", RANDOM[1])).text
        assert redact(once) == (once, ())


@pytest.mark.parametrize(
    "shape", ["my passphrase is §.", "password: §", 'PASSWORD="§"', "the password is '§'"]
)
def test_a_passphrase_goes_whole(shape):
    assert holes(shape.replace("§", "correct horse battery staple")) == shape


@pytest.mark.parametrize("secret", ["blue-horse-staple", "correct-horse-battery-staple"])
@pytest.mark.parametrize(
    "shape",
    [
        "Your temporary password is §. Please change it.",
        "Hello Ana, your password is § for now",
        "Das WLAN-Passwort lautet §",
        "Ich habe das Passwort auf § geändert.",
        "Le mot de passe du wifi est §.",
        "La clave del wifi es §",
        "Hasło do wifi to §",
        "Пароль от вайфая §",
        "密码是§",
        "Passwords:\nBank: §",
        "パスワードは§です",
    ],
)
def test_a_passphrase_with_hyphens_goes_in_any_language(shape, secret):
    assert holes(shape.replace("§", secret)) == shape


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        ('"password": "§"', "passwort"),
        ('"password": "§"', "Hasło123"),
        ('"password": "§"', "我的密码"),
        ('"password": "§"', "ひまわり"),
        ('"newPassword": "§"', "MeinPasswort"),
        ('"confirmPassword": "§"', "Sonnenblume"),
        ('DB_PASSWORD="§"', "パスワード"),
        ('DB_PASSWORD="§"', "dbpassword"),
        ('PASSWORD="§"', "admin/password"),
        ('REFRESH_TOKEN = "§"', "auth/Kq7vRm1xTz"),
        ("wifi pass: §", "LH1234"),
    ],
)
def test_a_password_that_resembles_a_label_goes(shape, secret):
    assert holes(shape.replace("§", secret)) == shape


@pytest.mark.parametrize("secret", ["p4ss", "python123", "blake2024", "salsa99", "x1y2"])
def test_a_password_may_begin_like_an_algorithm(secret):
    assert holes(f"try the password {secret} there") == "try the password § there"


@pytest.mark.parametrize(
    "shape", ["my PIN is §", "the card's PIN: §", "the password is §.", 'password: str = "§"']
)
def test_digits_can_be_a_secret(shape):
    assert holes(shape.replace("§", "4711")) == shape


@pytest.mark.parametrize(
    "shape", ["WLAN-Schlüssel: §", "WPA key: §", "# Wifi password\n\n§", "WiFi: HomeNet\nKey: §"]
)
def test_a_routers_key_may_be_a_long_number(shape):
    assert holes(shape.replace("§", "48291736550182947710")) == shape


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("API_KEY", "os.environ/OPENAI_API_KEY"),
        ("API_KEY", "stored in Vault"),
        ("PRIVATE_KEY", "Ed25519PrivateKey"),
        ("PIN", "GPIO17"),
        ("SESSION", "morning"),
    ],
)
def test_a_register_may_say_where_its_secret_is(key, value):
    assert redact_value(key, value) == (value, ())


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("WIFI_PW", "swordfish"),
        ("PASSWORT", "swordfish"),
        ("PASSWORD_FOR_MAIL", "hunter2"),
        ("DB_PASSWORD", "stored in Vault as hunter2"),
        ("DB_PASSWORD", "in the garden we sing"),
        ("RESET_TOKEN", RANDOM[0]),
        ("CARD_PIN", "4711"),
    ],
)
def test_more_keys_name_a_secret(key, value):
    assert re.fullmatch(r"\[REDACTED:\w+\]", redact_value(key, value).text)


def test_a_long_table_and_a_long_secret_are_read_to_the_end():
    table = "user,password\n" + "ana,§\n" * 2000
    manifest = "data:\n" + "  a: §\n" * 2000 + "kind: Secret\n"
    flow = "{data: {" + "a: §, " * 2000 + "}, kind: Secret}"
    several = "[" + "{'data': {'a': '§'}, 'kind': 'Secret'}, " * 200 + "]"
    for shape in (table, manifest, flow, several):
        assert holes(shape.replace("§", "swordfish")) == shape


pieces = st.builds(
    lambda shape, secret, start, length: shape.replace("§", secret)[start : start + length],
    st.sampled_from(EVERY_SHAPE),
    st.sampled_from([*PASSWORDS, *RANDOM, "swordfish", "secret", "", "a b"]),
    st.sampled_from([0, 0, 0, 3, 8, 15]),
    st.sampled_from([12, 25, 300, 300]),
)


@settings(max_examples=300)
@given(st.lists(st.tuples(pieces, st.sampled_from(["", " ", "\n", ", "])), max_size=6))
def test_any_mixture_keeps_its_lines_and_is_redacted_once(parts):
    text = "".join(piece + joint for piece, joint in parts)
    once = redact(text)
    assert redact(once.text) == (once.text, ())
    assert once.text.count("\n") == text.count("\n")
    kept = re.split(r"\[REDACTED:\w+\][\r\n]*", once.text)
    assert re.fullmatch(".+?".join(map(re.escape, kept)), text, re.DOTALL)
