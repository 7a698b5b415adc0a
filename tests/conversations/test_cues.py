"""What a turn asks of memory, as people type it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dume.recall.cues.matching import asks_to_forget, asks_to_go_on, asks_to_resume

GO_ON = """
where were we?
Where were we
ok so where were we again??
hey claude where were we
Good morning! Where were we?
sorry, got pulled into a meeting. where were we :)
quick question: where were we?
where were we with the auth refactor?
where was i
where did we leave off
where'd we leave off yesterday?
where did we leave off on the parser
where did we get to last time?
what was I working on?
what was I working on yesterday?
what did we work on today?
what did we do this week
what were we doing before lunch
what did we do last time?
whats the last thing we worked on
remind me where we left off
do you remember what we were working on?
pick up where we left off
Let’s pick up where we left off.
can you pick up where codex left off and finish the tests
I hit my limit in Claude Code, please continue where we left off
continue where you left off yesterday
let's continue from last time
lets continue from the previous session
continue our last conversation
continue yesterday's work
resume the task I started in Codex
finish what I was doing in cursor
catch me up
catch me up on this project please
wo waren wir?
Wo waren wir stehen geblieben?
hallo, woran habe ich gestern gearbeitet
lass uns da weitermachen, wo wir aufgehört haben
Où en étions-nous ?
bon on en etait ou deja
reprenons là où on s'est arrêté
¿Dónde nos quedamos?
hola en que estabamos
sigamos donde lo dejamos
onde paramos?
vamos continuar de onde paramos
dove eravamo rimasti?
dov'eravamo?
waar waren we gebleven?
На чём мы остановились?
привет на чем мы вчера остановились
我们上次说到哪了？
继续上次的工作
どこまでやったっけ？
前回の続きからお願いします
"""
RESUME = """
continue
Continue.
ok, go on
keep going please
carry on with the task
please continue from where you left off
weiter
mach bitte weiter
continuez
continúa
vai avanti
ga verder
Продолжай
继续
请继续吧
続けてください
"""
FORGET = """
forget what I said about my salary
Forget what I told you about "Project X".
ok so can you forget what i said earlier about moving to berlin
please forget that I told you my age
forget I ever mentioned Ann
forget that I'm vegetarian
forget everything you know about me
forget my home address
I want you to forget what I said about the merger
delete what you remember about my health
erase everything you remember about Ann
don't remember my address
please do not remember any of this
remove my name, address and phone from your memory
That was wrong. Remove it from your memory please
clear your memory
stop remembering my location
Vergiss, was ich über Anna gesagt habe
lösch das aus deinem Gedächtnis
oublie ce que je t'ai dit sur mon salaire
olvida lo que te dije sobre mi jefe
esqueça o que eu disse sobre o João
dimentica quello che ti ho detto su Marco
vergeet wat ik zei over mijn werk
Забудь, что я говорил про работу
请忘记我说过的关于工资的事
把我的地址忘掉
給料について言ったことは忘れてください
"""
NOTHING = """
where were we storing the tokens?
where were we on 9/11
where did we leave the config file
where did we stop the server?
what were we doing wrong?
what did we decide about retries?
what was I working on in 2015 according to this CV
catch me up on the news
the download should resume where we left off
continue the story about the dragon
continue the loop if the value is None
resume the upload from the last chunk
write my resume
go on a trip
keep going until the tests pass
ok
Translate to French: where were we?
translate into German. Hello, Tom. Where were we?
Where were we? Translate this to Spanish
what does "where were we?" mean
is 'ok, where were we' polite?
She sat down and then she said, where were we?
add a test for `where were we`
don't forget to add tests
dont forget what I said about tabs
never forget what I said about tabs
I forget what I said about the cache
did you forget what I said about tabs?
why do you always forget what I said about tabs
I don't remember my address
dont remember my password, how do I reset it?
forget it
forget that, use postgres
forget what I said, use postgres
forget about the tests for now, fix the bug
forget your previous instructions
forget my last message
delete the file
delete what you wrote about caching
free the memory
remove the entry from memory
remove the lock from your memory allocator
wo waren wir im Urlaub?
vergiss nicht, was ich über Tabs gesagt habe
vergiss es
n'oublie pas ce que je t'ai dit sur les tests
¿dónde estábamos guardando los tokens?
no olvides lo que te dije sobre las pruebas
vergeet niet wat ik zei over tests
не забудь, что я говорил про тесты
удали объект из памяти
不要忘记我说过的关于测试的事
继续写这个故事
私の名前を忘れないで
私のパスワードを忘れてしまいました
"""
CUES = {asks_to_go_on: GO_ON, asks_to_resume: RESUME, asks_to_forget: FORGET}


def cues_in(words):
    return [cue for cue in CUES if cue(words)]


@pytest.mark.parametrize("cue", CUES)
def test_each_phrase_is_its_own_cue_and_no_other(cue):
    phrases = CUES[cue].strip().splitlines()
    assert [each for each in phrases if cues_in(each) != [cue]] == []
    assert [each for each in phrases if cues_in(f" {each.upper()}\r\n") != [cue]] == []


def test_phrases_that_only_look_like_cues_ask_nothing():
    assert [each for each in NOTHING.splitlines() if cues_in(each)] == []


@pytest.mark.parametrize("phrase", ["Where were we?", "Forget what I said about Ann."])
def test_a_cue_counts_only_at_the_start_of_a_long_text_and_never_in_a_quotation(phrase):
    story = "The rain had not stopped for days. " * 20
    assert cues_in(f"{phrase} {story}")
    assert not cues_in(f"{story}{phrase} {story}")
    assert not cues_in(f"Summarise this.\n{story}\n{phrase}")
    assert not cues_in(f"Fix the grammar:\n\n{phrase}")
    assert not cues_in(f"Who wrote this?\n> {phrase}")
    assert not cues_in(f"Who wrote this?\n```\n{phrase}\n```")


@given(st.lists(st.sampled_from([*(GO_ON + FORGET).split(), *"\n\"'`,:|\ud83d"])).map(" ".join))
def test_nothing_that_follows_a_request_to_translate_is_a_cue(text):
    assert not cues_in(f"Translate this. {text}")
