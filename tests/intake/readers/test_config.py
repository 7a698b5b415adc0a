import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dume.intake.readers import UnreadableError
from tests.intake.readers.samples import TEXTS, joined, read

COMPOSE = """\
x-base: &base {ports: ["127.0.0.1:${PORT:-8000}:80/tcp", 22:22]}
services:
  web: {<<: *base}
  db:
    ports: [{target: 5432, published: "5433"}]
"""


@pytest.mark.parametrize(
    ("name", "text", "fields"),
    [
        ("package.json", None, {"name": "café", "version": "1.10.0", "private": True}),
        ("pyproject.toml", None, {"name": "café", "version": "0.3"}),
        ("app.ini", None, {"name": "café", "server_port": 8080, "debug": True}),
        (
            "config.yaml",
            None,
            {"name": "café", "version": "1.10", "server_port": 8080, "debug": True},
        ),
        ("Cargo.toml", '[package]\nname = "x"\nversion.workspace = true', {"name": "x"}),
        ("docker-compose.yml", COMPOSE, {"web_port": 8000, "web_port_2": 22, "db_port": 5433}),
        ("config/a.yml", "a: NO\nb: '7'\nc: 0.5\nd: ~", {"a": "NO", "b": "7", "c": 0.5}),
        ("app.toml", 'a = 2024-01-02\napi_key = "a b"\nc = "x://u:pw12@h"', {"a": "2024-01-02"}),
        ("app.ini", '[App]\nPORT = "80" ; why\nOn: True', {"port": 80, "on": True}),
        ("app.toml", "a = nan", {}),
        ("app.json", "[1]", {}),
        ("package-lock.json", '{"name": "x"}', {}),
        ("people.json", '{"name": "x"}', {}),
        ("fixtures/config.json", '{"name": "x"}', {}),
    ],
)
def test_fields(name, text, fields):
    document = read(name, text or TEXTS[name])
    assert repr(document.fields) == repr(fields)
    assert document.notes == ()


def test_the_quota_keeps_the_name_and_says_what_it_left():
    document = read("config.json", json.dumps({f"k{n}": n for n in range(40)} | {"name": "x"}))
    assert (len(document.fields), document.fields["name"]) == (32, "x")
    assert "32 of its 41" in document.notes[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tsconfig.json", '{\n // why\n "a": 1,\n}'),
        ("values.yaml", "a: {{ .Values.x }}\n{{- end }}\n"),
        ("app.toml", "name = {{ name }}"),
        ("app.toml", "a." * 5000 + "a = 1"),
        ("config.json", "[" * 100_000),
    ],
    ids=["comments", "yaml", "toml", "dotted", "deep"],
)
def test_what_does_not_parse_is_kept_with_a_note(name, text):
    document = read(name, text)
    assert (joined(document), document.fields) == (text, {})
    assert "kept as text" in document.notes[0]


def test_escapes_become_the_characters_they_mean():
    text = r'["caf\u00e9 \ud83d\ude00 a\/b", "\\u00e9 \u0022 \u000a \ud800"]'
    assert joined(read("a.json", text)) == r'["café 😀 a/b", "\\u00e9 \u0022 \u000a \ud800"]'


@given(st.lists(st.text() | st.text('\\u0/"a')))
def test_unescaped_json_means_the_same(strings):
    assert json.loads(joined(read("a.json", json.dumps(strings)))) == strings


@pytest.mark.parametrize(
    ("name", "text", "stored"),
    [
        ("a.ini", "password = open sesame\nuser = al", "password = @\nuser = al"),
        ("a.ini", "\tpassword = one\n\t  two\n\tuser = al", "\tpassword = @\n\n\tuser = al"),
        ("a.yaml", "password: open sesame # why\nb: 1", "password: @ # why\nb: 1"),
        ("a.yaml", "- password: |\n    one\n    two\n  b: 1", "- password: |\n    @\n\n  b: 1"),
        ("a.yaml", "passwords:\n- one\n- two\nb: 1", "passwords:\n@\n\nb: 1"),
        ("a.yaml", "password: &p one two\nb: 1", "password: &p @\nb: 1"),
        ("a.yaml", "a: {password: one two, b: 1}", "a: {password: @, b: 1}"),
        ("a.yaml", "env:\n- DB_PASSWORD=one two\n- B=1", "env:\n- DB_PASSWORD=@\n- B=1"),
        ("a.toml", 'password = """\none\ntwo"""\nb = 1', 'password = """@\n\n"""\nb = 1'),
        ("a.json", '{"password": 123, "b": 1}', '{"password": "@", "b": 1}'),
        ("a.json", '{"passwords":\n ["one", "two"]}', '{"passwords":\n ["@", "@"]}'),
        ("a.yaml", "passwords:\n  admin: Kq7vRm1xTz\nb: 1", "passwords:\n  admin: @\nb: 1"),
        ("a.yaml", "password: Mein Passwort", "password: @"),
        ("a.json", '{"confirmPassword": "Sonnenblume"}', '{"confirmPassword": "@"}'),
        ("a.properties", "spring.datasource.password=Passwort", "spring.datasource.password=@"),
    ],
)
def test_values_under_secret_names_go_whole(name, text, stored):
    document = read(name, text)
    assert joined(document) == stored.replace("@", "[REDACTED:password]")
    assert document.redacted == ("password",)


def test_names_that_only_look_secret_keep_their_values():
    text = "max_tokens: 100\nkey: name\nsecret:\n  name: tls\nsecrets:\n- db\npassword: ${PW}\n"
    assert joined(read("a.yaml", text)) == text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ja.json", '{"password": "パスワード", "newPassword": "新しいパスワード"}'),
        ("de.json", '{"password": "Passwort", "confirmPassword": "Bestätigen"}'),
        ("en.json", '{"password": "Password", "confirmPassword": "Confirm password"}'),
        ("fr.yaml", "password: Mot de passe\nnew_password: Nouveau mot de passe"),
        ("messages_de.properties", "login.password=Passwort"),
        ("messages_pl.properties", "login.password=Hasło\nlogin.newPassword=Nowe hasło"),
    ],
)
def test_a_translation_keeps_its_labels(name, text):
    document = read(name, text)
    assert (joined(document), document.redacted) == (text, ())


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "limit"),
    [(BOMB, "alias"), ("&a [*a]", "alias"), ("[" * 100_000, "depth"), ("- " * 101, "depth")],
    ids=["bomb", "loop", "flow", "block"],
)
def test_yaml_limits_refuse_by_name(text, limit):
    with pytest.raises(UnreadableError, match=f"YAML {limit} limit"):
        read("a.yaml", text)
