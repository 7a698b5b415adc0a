"""A fact set in one conversation is answered in a new one by SmolLM3 on Ollama."""

import anthropic
import openai
import pytest

from tests.live.programs import CONTINUE, ENTITY, MODEL, PORT, Client

pytestmark = pytest.mark.live

URL = f"http://127.0.0.1:{PORT}"
FACT = "dume: set PROJECT_NAME=Marmalade"
QUESTION = "What is the project name?"
ANSWER = "marmalade"


def sdk_options(entity):
    return {"api_key": "dume-local", "default_headers": {"X-Entity-ID": entity}}


def ask_chat(words, entity):
    messages = [{"role": "user", "content": words}]
    with openai.OpenAI(base_url=f"{URL}/v1", **sdk_options(entity)) as sdk:
        reply = sdk.chat.completions.create(
            model=MODEL, messages=messages, temperature=0, max_tokens=30
        )
    return reply.choices[0].message.content


def ask_responses(words, entity):
    with openai.OpenAI(base_url=f"{URL}/v1", **sdk_options(entity)) as sdk:
        reply = sdk.responses.create(model=MODEL, input=words, temperature=0, max_output_tokens=30)
    return reply.output_text


def ask_messages(words, entity):
    messages = [{"role": "user", "content": words}]
    with anthropic.Anthropic(base_url=URL, **sdk_options(entity)) as sdk:
        reply = sdk.messages.create(
            model=MODEL, messages=messages, max_tokens=30, extra_body={"temperature": 0}
        )
    return reply.content[0].text


@pytest.mark.parametrize("ask", [ask_chat, ask_responses, ask_messages])
def test_the_model_remembers_through_an_sdk(ollama, serve, ask):
    serve(ollama)
    ask(FACT, ENTITY)
    assert ANSWER in ask(QUESTION, ENTITY).lower()
    assert ANSWER not in ask(QUESTION, "another-project").lower()


def test_the_model_remembers_through_continue(ollama, serve, tmp_path):
    client = Client(CONTINUE, tmp_path)
    serve(ollama)
    # Our template for SmolLM3 has no tools, and Ollama refuses a request that offers it any.
    no_tools = ("--exclude", "*")
    client.say(FACT, *no_tools, timeout=600)
    assert ANSWER in client.say(QUESTION, *no_tools, timeout=600).lower()
