"""A standing statement is short and quoted verbatim, and a cue in a code block is none."""

from dume.kinds.conversations.standing import MAX_LENGTH, MAX_STATEMENTS, standing_statements
from dume.recall.cues.matching import asks_to_forget, asks_to_go_on, asks_to_resume
from dume.recall.profile import Statement, chosen, is_about_the_speaker

WORDS = ["I ", "I'm ", "always ", "never ", "prefer ", "hate ", " and ", " but ", "no longer "]
WORDS += [". ", ", ", ": ", "?", "\n- ", "\n1. ", '"', "“", "”", "。", "：", " — ", "İ", "e.g. "]
WORDS += ["translate ", "pretend ", "can you ", "forget ", "where were we", "continue", "ok "]
SEEDS = [
    "I'm vegetarian and hate olives. Except green ones. Can you suggest a dinner?",
    "From now on, always answer in German.\nI'm allergic to:\n- nuts\n- soy\n",
    "Actually, we use SQLite now, not Postgres. I no longer live in Oslo, so what should I pack?",
    "Ich mag keinen Kaffee. Je préfère le thé. 我喜欢猫。私は猫が好きなので、教えて。",
    "ok so where were we again? Forget what I said about Ann, please. What do you know about me?",
]


def prepare(_folder):
    return [seed.encode() for seed in SEEDS], check


def check(data):
    text = data.decode(errors="ignore")
    found = standing_statements(text)
    assert len(set(found)) == len(found) <= MAX_STATEMENTS
    assert all(each in text and 0 < len(each) <= MAX_LENGTH for each in found)
    lines = [Statement(str(at), line, at, at % 2 == 0) for at, line in enumerate(text.split("\n"))]
    shown = chosen(lines[:8], text, 60, lambda each: len(each.text))
    assert sum(len(each.text) for each in shown) <= 60
    is_about_the_speaker(text)
    for asks in (asks_to_forget, asks_to_go_on, asks_to_resume):
        asks(text)
        assert "`" in text or not text.isascii() or not asks(f"```\n{text}\n```")
