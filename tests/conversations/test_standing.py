import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dume.kinds.conversations.standing import (
    MAX_LENGTH,
    MAX_READ,
    MAX_STATEMENTS,
    standing_statements,
)

LASTING = """
I can't stand jazz with long solos.
I'm not a big fan of team sports.
I only listen to albums on vinyl.
I love the smell of old books.
I'd rather take a slow train than fly.
I would never stay in a hostel.
I find open offices too noisy to think in.
I find that audiobooks send me to sleep.
I work best alone, late at night.
I refuse to buy phones without a headphone jack.
I'm a die-hard supporter of Leeds United.
I am firmly committed to a zero-waste household.
I value privacy over convenience.
I require a quiet room away from the lifts when I travel.
I'm not willing to relocate for a job.
I don't want to work in a big city.
I have a strict policy of never taking sleeping pills.
I believe in herbal remedies.
Loud gyms make me anxious.
Horror is not my thing.
Natural light is very important to me.
My preference is for small family hotels.
I like it when you give an example first.
I'm allergic to penicillin.
I'm lactose intolerant.
I have type 2 diabetes.
I have a bad knee and cannot run.
I have delicate lungs and can't tolerate scented candles.
I get seasick very easily.
I follow a low-sodium diet.
Because of my religion, I don't eat pork.
As a vegan, I read every label.
I don't drive.
I'm scared of dogs.
My son has a peanut allergy.
My budget is $200 a month.
My name is Priya.
Call me Sam.
I'm a backend developer at a bank.
I work as a nurse.
I live in Bergen.
I'm 34 years old.
I have two kids.
I'm on Fedora 41.
I use neovim and tmux.
We use pnpm here.
In this repo we never commit to main.
Our convention is snake_case for columns.
Always answer in French.
Always label the axes when I ask for a chart.
From now on use tabs.
From now on, keep it short.
Use spaces from now on.
Never add comments.
Don't ever suggest Docker.
Please stop using emoji.
Keep your answers short.
Whenever you write SQL, use upper case keywords.
No em dashes please.
I'm no longer vegetarian.
Actually I prefer spaces now.
I moved to Oslo.
I don't drink coffee any more.
I eat fish again.
We switched to bun.
Forget that, you can use emoji again.
Ich bin Vegetarierin.
Ich esse kein Schweinefleisch.
Antworte immer auf Deutsch.
Ich wohne jetzt in Köln.
Je suis allergique aux arachides.
Je n'aime pas les films d'horreur.
Désormais, réponds en français.
No como carne.
Soy alérgica al marisco.
A partir de ahora responde en español.
Eu moro em Lisboa.
Não gosto de futebol.
Sono celiaco.
Rispondi sempre in italiano.
Ik eet geen vlees.
Antwoord altijd in het Nederlands.
Я не ем мясо.
У меня аллергия на орехи.
Всегда отвечай по-русски.
我对花生过敏。
我不吃辣。
以后请用中文回答。
私はベジタリアンです。
辛いものが苦手です。
今後は日本語で答えてください。
For this project, always use pnpm.
Right now, I live in Lisbon.
""".strip().splitlines()

PASSING = """
Don't use recursion in this function.
In this conversation, always answer in JSON.
For this PR, always skip the linter.
For now, never run the tests.
Just for today, always answer in French.
For this task only, never use semicolons.
Always answer in French, but only for today.
For the rest of this chat, keep it short. Never use emoji.
From now on in this chat, answer in French.
I'd like a poem about autumn.
I want you to act as a travel guide. I live in Rome and I love museums.
I need help.
I'm tired today.
I'm a bit lost.
I'm afraid that won't work.
Do I like sushi?
What should I cook if I'm vegan?
If I moved to Oslo, I'd need a coat.
Suppose I'm allergic to nuts. What then?
Pretend you are a pirate. Always answer in rhyme.
From now on you are a Linux terminal. Never explain anything.
Translate into German: I love cats. I live in Bonn.
Proofread my bio. I am a nurse. I live in Leeds.
I love cats. Translate that into French.
Is it positive or negative? Review: great food. I love spicy noodles.
She said, I hate jazz.
My boss wrote "Hello. I prefer short reports."
My brother is a pilot and he hates cheese.
Write a function that sorts a list. Never use recursion.
Write a tweet about our launch. No emoji.
I don't like this approach.
I don't like the way it handles errors.
I don't like how that looks.
I hate the new layout.
I love it, thanks!
I like your idea.
I like where this is going.
I prefer the second one.
I prefer option B.
I prefer to keep it as it is.
I'd rather not touch the parser.
I prefer a shorter title here.
I hate to ask, but can you redo it?
Never mind.
Never seen that error before.
It always fails.
Always the same error.
I always get a 404.
I never said that.
I can't read the file.
I can't use that.
I don't see any output.
I don't know.
I find it confusing.
I have a race condition.
I have a child process that hangs.
I moved to the next step.
I switched to the main branch.
I use a loop to read the rows.
We use it in two places.
I'm using a dict for the cache.
Stop the server.
Stop using the old helper.
You can run the tests again.
Going forward I'll test more.
Keep the explanations coming!
Call me when the build is done.
My name is missing from the list.
I work at it every day.
Ich mag das nicht.
Übersetze: Ich liebe Katzen.
Je préfère la deuxième.
J'aime bien ça.
Me gusta esta idea.
No me gusta nada.
Prefiro o segundo.
Mi piace questa soluzione.
Ik hou van deze oplossing.
Мне нравится этот вариант.
我喜欢这个方案。
翻译：我喜欢猫。
これが好きです。
""".strip().splitlines()


def as_typed(text):
    yield text
    yield text.lower().rstrip(".。")
    yield text.replace("'", "’")
    yield unicodedata.normalize("NFD", text)
    if text.startswith(("I'", "I ", "Don't")):
        yield text.lower().replace("'", "")


@pytest.mark.parametrize("statement", LASTING)
def test_a_lasting_statement_is_found_however_it_is_typed(statement):
    for typed in as_typed(statement):
        assert standing_statements(typed) == [typed]


@pytest.mark.parametrize("message", PASSING)
def test_passing_talk_is_left_alone_however_it_is_typed(message):
    for typed in as_typed(message):
        assert standing_statements(typed) == []


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("I prefer trains, can you help me get to Lyon?", ["I prefer trains"]),
        ("im vegan what should i cook", ["im vegan"]),
        ("Can you suggest a dessert, since I'm allergic to eggs?", ["I'm allergic to eggs"]),
        ("I'm trying to plan a trip and I hate flying, any ideas?", ["I hate flying"]),
        ("The build broke. We use pnpm here. Fix it.", ["We use pnpm here."]),
        ("I don't eat meat. Except fish. Plan my week.", ["I don't eat meat. Except fish."]),
        ("I avoid buses. They make me sick.", ["I avoid buses. They make me sick."]),
        (
            "I'm Ana. I live in St. Louis. I have asthma.",
            ["I live in St. Louis.", "I have asthma."],
        ),
        ("About me:\n- I'm vegan\n- i live in Oslo", ["I'm vegan", "i live in Oslo"]),
        (
            "I'm allergic to: \r\n- nuts\r\n- soy\r\nThanks",
            ["I'm allergic to: \r\n- nuts\r\n- soy"],
        ),
        ("From now on:\n1. be brief\n2. use tabs", ["From now on:\n1. be brief\n2. use tabs"]),
        ("Here is my code:\n\nI prefer tabs.", ["I prefer tabs."]),
        ("I'm dyslexic. Proofread this: I love dogs.", ["I'm dyslexic."]),
        ('Never say "as an AI".', ['Never say "as an AI".']),
        ('"I dislike stripes."', ["I dislike stripes."]),
        ("我对花生过敏，请推荐一家餐厅。", ["我对花生过敏"]),
        ("Soy vegana, ¿qué puedo cenar?", ["Soy vegana"]),
    ],
)
def test_only_the_stating_part_is_kept(message, expected):
    assert standing_statements(message) == expected


def test_a_long_statement_is_cut_after_a_word():
    (found,) = standing_statements("I dislike " + "overcooked " * 40 + "pasta.")
    assert found.endswith(" overcooked")
    assert MAX_LENGTH - 20 < len(found) <= MAX_LENGTH


def test_only_the_first_few_are_kept():
    said = [f"I dislike brand{number}." for number in range(20)]
    assert standing_statements(" ".join(said)) == said[:MAX_STATEMENTS]


def test_a_sentence_that_the_limit_cuts_is_not_read():
    message = "x" * (MAX_READ - 13) + ". I love cats only in pictures."
    assert standing_statements(message) == []


PIECES = st.sampled_from([*LASTING, *PASSING, "\n- ", ", ", ":", '"', "?", "\n", " "])


@given(st.lists(PIECES | st.text(max_size=5), max_size=12).map(" ".join))
def test_what_is_found_is_verbatim_short_and_in_order(message):
    position = 0
    for statement in standing_statements(message):
        assert 0 < len(statement) <= MAX_LENGTH
        position = message.index(statement, position) + len(statement)
