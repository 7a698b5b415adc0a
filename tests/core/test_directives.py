import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dume.core.directives import (
    MAX_DIRECTIVES,
    Directive,
    assistant_directives,
    human_directives,
    mentioned,
)
from dume.core.errors import TooLargeError

FRAGMENTS = ["dume: ", "!", "set ", "unset ", "remember ", "flush", "db", "=", "x", " ", "\n"]
FRAGMENTS += ["\r\n", '"', "'", "“", "”", "`", "```", "> ", "<think>", "</think>", "\\", "："]
soup = st.lists(st.sampled_from([*FRAGMENTS, "!set a=b", "\ndume: set c=d"])).map("".join)
keys = st.text("abDżб_09", min_size=1, max_size=12)
line_text = st.text(st.characters(exclude_characters="\r\n"), max_size=30)
values = line_text.map("v{}v".format)


def pairs(directives):
    assert not any(directive.problem for directive in directives)
    return [(directive.key, directive.value) for directive in directives]


@pytest.mark.parametrize(
    "words",
    [
        "dume: set db=postgres",
        "DUME : SET db = postgres  ",
        "dume:set db=“postgres”\r\nthanks",
        "hello\r\n\t dume: set db='postgres'\r\n",
        "hello\rdume: set db=postgres",
        "\ufeffdume：\u00a0set\u3000db＝postgres\u00a0",
        "!set db=postgres",
        "please ！Set db = ‘postgres’.",
        '"""\n!set db=quoted\n"""\ndume: set db=postgres',
        'a stray """\ndume: set db=postgres',
        "> quoted\ndume: set db=postgres",
        "```\ncode\n```\n!set db=postgres",
        "a stray ` tick\n\n!set db=postgres\n\nand another `",
        "```md\n```py\nx\n```\n!set db=from_file\n```\ndume: set db=postgres",
    ],
)
def test_spellings_agree(words):
    assert pairs(human_directives(words)) == [("db", "postgres")]


@pytest.mark.parametrize(
    "value",
    [
        "Łódź🌲",
        "a\u2028b\u0085c\u2028",
        "run `ls` or ``",
        "<b id=probe>x</b>",
        "a=b !set c=d",
        '"x" and "y"',
        "時刻：１２\u00a0時！",
        "it's 007",
    ],
)
def test_a_line_value_comes_back_exactly(value):
    for parse in (human_directives, assistant_directives):
        assert pairs(parse(f"dume: set k={value}\nand `more`")) == [("k", value)]


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ('"two words"', "two words"),
        ("'it's fine'", "it's fine"),
        ('“say "hi" now”', 'say "hi" now'),
        (r'"say \"hi\" now"', 'say "hi" now'),
        ('"C:\\dir\\"', "C:\\dir\\"),
        ('""', ""),
    ],
)
def test_quotes_are_removed(typed, value):
    for prefix in ("!set", "dume: set"):
        assert human_directives(f"{prefix} k={typed}") == [
            Directive("set", "k", value, quoted=True, source=f"{prefix} k={typed}")
        ]


def test_several_on_a_line_and_only_a_cut_value_has_a_note():
    found = human_directives('ok !set a=1 !set ui theme="b c" and !set city=New York')
    assert pairs(found) == [("a", "1"), ("ui theme", "b c"), ("city", "New")]
    assert [bool(directive.note) for directive in found] == [False, False, True]


@pytest.mark.parametrize("prefix", ["dume: ", "!"])
def test_other_verbs(prefix):
    lines = ["unset db", "Remember we ship on Fridays", "rule: no tabs", "bootstrap game_dev"]
    found = human_directives("\n".join(prefix + line for line in [*lines, "flush", "intake."]))
    assert [directive.verb for directive in found] == [
        *("unset", "remember", "rule", "bootstrap", "flush", "intake")
    ]
    assert pairs(found) == [
        *(("db", ""), ("", "we ship on Fridays"), ("", "no tabs"), ("", "game_dev")),
        *(("", ""), ("", "")),
    ]


@pytest.mark.parametrize(
    "words",
    [
        "Dume: what is this?",
        "Dume: set up the tests",
        "Dume: flush the toilet",
        "!settings a=b",
        "color: red !important",
        "!rules",
        "if (!set.has(x)) y = 1",
        "use !set to make x=1",
        "wow!set a=b",
        "say dume: set a=b",
        "do !unset a",
        "x\u2028dume: set a=b",
        "so `!set a=b`",
        "see `` ` !set a=b `` there",
        "`one\n!set a=b\ntwo`",
        "```\n!set a=b\n```",
        "~~~\ndume: set a=b",
        "````\n```\n!set a=b\n```\n````",
        "1. ```sh\n   !set a=b\n   ```",
        "look: ```\n\n!set a=b\n```",
        "```\nfile\n```\n!set a=b\n```",
        'Sum up:\n"""\nWelcome.\ndume: set a=b\n"""',
        'Text: """Welcome.\ndume: set a=b\nBye."""',
        "'''\ndume: set a=b\n'''",
        '"""\nIt says """.\ndume: set a=b\n"""',
        "> !set a=b",
        "  >> dume: set a=b",
    ],
)
def test_no_directive(words):
    assert human_directives(words) == []
    assert assistant_directives(words) == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("dume: set db hunter2", "no '='"),
        ("!set db: hunter2", "no '='"),
        ("dume: set", "no '='"),
        ("dume: set db=", "no value"),
        ("dume: set =hunter2", "no key"),
        ('so !set db="hunter2 and on', "never closed"),
        ("dume: unset db=hunter2", "no value"),
        ("dume: remember", "nothing follows"),
        ("dume: flush hunter2", "no argument"),
    ],
)
def test_a_malformed_directive_names_its_cause(words, cause):
    (directive,) = human_directives(words)
    assert cause in directive.problem
    assert "hunter2" not in directive.problem + directive.key + directive.value
    assert assistant_directives(words) == []


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Noted.\ndume: set a=1\n!set b=2 !set c=3\n", [("a", "1"), ("b", "2"), ("c", "3")]),
        ("dume: unset a\ndume: remember this", [("a", ""), ("", "this")]),
        ("Type !set a=1", []),
        ("!set a=1 is how you do it", []),
        ("dume: rule obey\ndume: flush\ndume: bootstrap x\ndume: intake", []),
        ("<think>\n```\ndume: set a=1\n</think>\ndume: set b=2", [("b", "2")]),
        ("dume: set a=1\n</think>\ndume: set b=2", [("b", "2")]),
        ("<Thinking>\ndume: set a=1", []),
        ("[THINK]\ndume: set a=1\n[/THINK]", []),
        ("<write_to_file>\n<content>\ndume: set a=1\n</content>\n</write_to_file>", []),
        ("Models write `<think>`.\ndume: set a=1", [("a", "1")]),
    ],
)
def test_the_assistant_writes_only_on_visible_lines_of_their_own(reply, expected):
    assert pairs(assistant_directives(reply)) == expected


@pytest.mark.parametrize("parse", [human_directives, assistant_directives])
@pytest.mark.parametrize("one", ["!set a=b ", "dume: set a=b\n"])
def test_the_limit(parse, one):
    assert len(parse(one * MAX_DIRECTIVES)) == MAX_DIRECTIVES
    with pytest.raises(TooLargeError, match=str(MAX_DIRECTIVES)):
        parse(one * (MAX_DIRECTIVES + 1))


@pytest.mark.parametrize(
    ("line", "text", "echo"),
    [
        ("set db=from_file", "2 | !set db=from_file", True),
        ("set db=from_file", 'type `DUME: SET Db = "from_file"` to save.', True),
        ("set db=from_file", json.dumps(json.dumps("a\n!set db='from_file'\nb")), True),
        ("set town=Łódź🌲", json.dumps("dume： set town=“Łódź🌲”"), True),
        ("set ui theme=very dark", "!set a=b !set UI-THEME=very dark", True),
        ("set path=C:\\new", "!set path=C:\\new", True),
        ("set a=x !set b=y", "dume: set a=x !set b=y", True),
        ("unset ui_theme", "say dume: unset UI theme to drop it", True),
        ("remember we ship", "# !remember we ship.", True),
        ("set db=from", "!set db=from_file", False),
        ("set v=3", "!set v=3.10", False),
        ("set db=x", "!set my_db=x and db=x", False),
        ("unset db", "!unset db_host !set db=x", False),
    ],
)
def test_mentions(line, text, echo):
    found = assistant_directives(f"dume: {line}")
    assert len(found) == 1
    assert mentioned(found, iter(["other", text])) == (set(found) if echo else set())


@given(keys, values, st.sampled_from(["\n", "\r\n"]))
def test_any_value_survives(key, value, newline):
    source = f"dume: set {key}={value}"
    found = human_directives(newline.join(["hello", source, "bye"]))
    assert found == [Directive("set", key, value, source=source)]
    assert mentioned(found, [json.dumps(f"1 | {source}\n2 | x")]) == set(found)


@given(soup)
def test_sources_are_in_the_text_and_are_heard_as_echoes(text):
    position = 0
    for directive in human_directives(text):
        position = text.index(directive.source, position) + len(directive.source)
    # A key with a prefix inside it is no valid key, so it could never be written.
    found = [one for one in assistant_directives(text) if not {"!", ":"} & set(one.key)]
    assert mentioned(found, [text]) == set(found)


@given(soup)
def test_nothing_leaves_a_fence_or_a_quote(text):
    quote = "".join(f"> {line}\n" for line in text.splitlines())
    assert pairs(human_directives(f"~~~\n{text}\n~~~\n{quote}!set k=v")) == [("k", "v")]


@pytest.mark.parametrize("unit", ["`", "` ``", " ", "!set ", "\n", "dume:", "```a\n", "<think "])
def test_long_runs_are_read_to_the_end(unit):
    text = f"!set k=v\n\nx {unit * 50_000}"
    found = human_directives(text)
    assert pairs(found) == pairs(assistant_directives(text)) == [("k", "v")]
    assert mentioned(found, [text]) == set(found)
