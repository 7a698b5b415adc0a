"""All that Dume knows of particular clients: the one table of their shapes.

Most clients do not name themselves, so every shape is looked for in every request. A shape that
gives text a person's rights must be one that no page or file can take on. Patterns are regular
expressions, and match at the start of a message's text part unless their field says otherwise.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from dume.core.errors import InvalidError
from dume.wire.body import Body
from dume.wire.prompt import Prompt, parts_of

Headers = Mapping[str, str]
Test = Callable[[Headers, Prompt], bool]
Patterns = tuple[str, ...]

# Looking for these is many times quicker than for a pattern.
FOLDER_CLUES = ("irectory: ", "<cwd>", "irectory (")

_ONE_TOOL_BYTES = 2000


def _never(headers: Headers, prompt: Prompt) -> bool:
    return False


@dataclass(frozen=True, slots=True)
class Client:
    name: str

    # What holds only for a request that is known to be this client's.
    is_sender: Test = _never
    is_side: Test = _never
    is_subagent: Test = _never
    session_header: str = ""
    own_results: Patterns = ()  # as `results`, but people also begin a message so

    # Where the human's words are.
    voice_tags: Patterns = ()  # the names of tags around them
    prefixes: Patterns = ()  # what comes before them
    quotings: Patterns = ()  # match the whole part, with the words as their group
    appendices: Patterns = ()  # anywhere: the rest of the part is the client's
    arguments: Patterns = ()  # match an expansion's first part, with the words as their group
    interruptions: Patterns = ()  # in a message with a tool's result, the words follow this
    asking_tools: Patterns = ()  # the names of tools whose result is the human's answer
    answer_tags: Patterns = ()  # the names of tags around such an answer

    # What is not the human's.
    notices: Patterns = ()  # this part
    expansions: Patterns = ()  # this part and all after it
    results: Patterns = ()  # as expansions, and nothing in them is the human's
    result_marks: Patterns = ()  # the same, anywhere
    summaries: Patterns = ()  # this part, a model's account of the turns before it
    summary_marks: Patterns = ()  # such an account stands next to this message
    resets: Patterns = ()  # every message up to this one is an example
    reminders: Patterns = ()  # those of the above that hold no file, page or output

    # Requests that are not the human's turn.
    side_requests: Patterns = ()  # in the last user message
    side_instructions: Patterns = ()
    transcripts: Patterns = ()  # anywhere in a message that has no history

    # The rest.
    folders: Patterns = ()  # in a line with a `FOLDER_CLUES`, with the working directory as group
    environments: Patterns = ()  # a user message's part that may state it
    file_openings: Patterns = ()  # plain text in instructions, after which a file may speak
    conversation_headers: Patterns = ()  # the names of those with its id, or its parent's
    project_files: Patterns = ()  # anywhere in instructions that hold a project's files
    volatile: Patterns = ()  # a first line of the instructions that changes by the request
    shell_commands: Patterns = ()  # anywhere: what comes before a command that the user ran


def _is_claude_code(headers: Headers, prompt: Prompt) -> bool:
    return "x-claude-code-session-id" in headers or bool(_billing_line(prompt))


def _is_claude_codes_subagent(headers: Headers, prompt: Prompt) -> bool:
    return "x-claude-code-agent-id" in headers or "cc_is_subagent=true" in _billing_line(prompt)


def _is_claude_codes_own(headers: Headers, prompt: Prompt) -> bool:
    """It asks for JSON with no tools, or offers only the provider's search."""
    if len(prompt.body.fields.get("tools", b"")) > _ONE_TOOL_BYTES:
        return False
    kinds = [str(tool.get("type")) for tool in parts_of(prompt.body.get("tools"))]
    return all(kind.startswith("web_search") for kind in kinds) if kinds else prompt.wants_json


def _billing_line(prompt: Prompt) -> str:
    texts = prompt.items[0].texts
    is_billed = texts and texts[0].startswith("x-anthropic-billing-header:")
    return texts[0].partition("\n")[0] if is_billed else ""


def _codex_marks(headers: Headers) -> tuple[object, object]:
    """The request's kind, and its thread's source."""
    with suppress(InvalidError):
        marks = Body(headers.get("x-codex-turn-metadata", "{}").encode("latin-1"))
        return marks.get("request_kind"), marks.get("thread_source")
    return None, None


def _is_codexs_own(headers: Headers, prompt: Prompt) -> bool:
    kind, source = _codex_marks(headers)
    return source == "thread_title" or kind not in (None, "turn")


def _is_codexs_subagent(headers: Headers, prompt: Prompt) -> bool:
    return "x-openai-subagent" in headers or _codex_marks(headers)[1] == "subagent"


def _opens_with(start: str) -> Test:
    """The system message or the one after it does."""

    def test(headers: Headers, prompt: Prompt) -> bool:
        for item in prompt.items[1:3]:
            texts = item.texts
            if texts and texts[0].startswith(start):
                return True
        return False

    return test


def _has_header(*names: str) -> Test:
    return lambda headers, _: not headers.keys().isdisjoint(names)


CLIENTS = (
    Client(
        "Claude Code",
        is_sender=_is_claude_code,
        is_side=_is_claude_codes_own,
        is_subagent=_is_claude_codes_subagent,
        session_header="x-claude-code-session-id",
        appendices=(r"\n\nThis is how Claude Code surfaces messages",),
        interruptions=(
            r"\[Request interrupted by user[a-z ]*\]",
            r"\[Tool call refused by user\] ",
            r"The user sent a new message while you were working:\n",
        ),
        notices=(
            r"\[Request interrupted by user[a-z ]*\]\s*\Z",
            r"## Context Usage",
            r"Continue from where you left off\.?\s*\Z",
        ),
        arguments=(r"(?>(?s:.*?)<command-args>)((?s:.*))</command-args>",),
        expansions=(r"<command-message>", r"Base directory for this skill: "),
        summaries=(r"This session is being continued from a previous conversation",),
        reminders=(r"\[Request interrupted",),
        side_requests=(
            r"\s*Web page content:\n---",
            r"CRITICAL: Respond with TEXT ONLY",
            r"\[SUGGESTION MODE:",
            r"The user stepped away and is coming back",
            r"<system-reminder>This is a side question",
        ),
        folders=(
            r"(?m:^)[ \t\d.*-]*+(?i:primary |current )?(?i:work(?:ing|space) directory): (.*)",
        ),
        environments=(r"<system-reminder>\n# Environment\n",),
        conversation_headers=("x-claude-code-session-id",),
        volatile=(r"x-anthropic-billing-header:[^\n]*",),
    ),
    Client(
        "Codex",
        is_sender=_has_header("x-codex-turn-metadata", "x-openai-subagent", "x-codex-window-id"),
        is_side=_is_codexs_own,
        is_subagent=_is_codexs_subagent,
        session_header="thread-id",
        prefixes=(r"\s*# (?:Context from my IDE|Files mentioned)(?s:.*)## My request for Codex:",),
        notices=(r"# AGENTS\.md [^\n]*\n\n<INSTRUCTIONS>",),
        summaries=(r"Another language model started to solve this problem",),
        side_requests=(r"You are performing a CONTEXT CHECKPOINT COMPACTION",),
        folders=(r"<cwd>([^<\n]{1,4096})</cwd>",),
        conversation_headers=("thread-id", "x-codex-parent-thread-id", "session-id"),
        environments=(r"\s*<environment_context",),
        shell_commands=(r"<command>", r'"cmd": ?"'),
    ),
    Client(
        "OpenCode",
        is_sender=_has_header("x-opencode-session-id", "x-parent-session-id"),
        is_subagent=_has_header("x-parent-session-id", "x-opencode-parent-session-id"),
        session_header="x-opencode-session-id",
        quotings=(r'"((?:[^"]++|(?<=\\)"(?!\s*+\Z))*+)"\s*+',),  # `opencode run`
        notices=(
            r"Called the Read tool with the following input: ",
            r"The following tool was executed by the user\Z",
            r"Continue if you have next steps, or stop and ask",
            r"Summarize the task tool output above and continue",
        ),
        result_marks=(r"\nBase directory for this skill: [^\n]*\nRelative paths in this skill",),
        summary_marks=(r"What did we do so far\?\Z",),
        side_instructions=(r"You are a (?:title generator|context summarization agent)\.",),
        transcripts=(r"\n<conversation>\n\[User\]: ",),
        project_files=(r"Instructions from: ",),
        file_openings=("Instructions from: ",),
        conversation_headers=("x-opencode-session-id", "x-session-id", "x-parent-session-id"),
        shell_commands=(r'"command": ?"',),
    ),
    Client(
        "Cline and Roo",
        voice_tags=("task", "user_message", "user_input", "feedback"),
        asking_tools=("attempt_completion", "ask_followup_question", "plan_mode_respond"),
        answer_tags=("answer",),
        prefixes=(r"\[TASK RESUMPTION\](?s:.*?)(?=<user_message>)",),
        notices=(r"\[TASK RESUMPTION\](?s:(?!.*<user_message>))",),
        transcripts=(r"\n\[User\]: <user_input",),
        results=(
            r"\s*+\[SYSTEM\]",
            r"\s*+\[ERROR\] You did not use a tool",
            r"\s*+\[[\w.-]++(?s: .*?)?\] Result:",
        ),
        summaries=(r"Context summary:\n\n(?s:.{300})",),
        reminders=(r"\s*+\[(?:SYSTEM|ERROR|TASK RESUMPTION)\]",),
        side_instructions=(r"Summarize the provided coding session",),
        folders=(r"(?m:^)# Current Work(?:ing|space) Directory \(([^\n]{1,4096}?)\) Files",),
        file_openings=("\n# Rules\n", "USER'S CUSTOM INSTRUCTIONS"),
        environments=(r"\s*<environment_details",),
        project_files=(r"\.clinerules", r"\n# Rules\n", r"AGENTS\.md"),
    ),
    Client(
        "Continue",
        results=(r"Tool output for \S+ tool call:", r"Error: no tool output for tool calls"),
        summary_marks=(r"Chat history compacted successfully",),
        side_requests=(
            r"Given the following\.\.\. please reply with a ",
            r"Please provide a concise summary of our conversation so far, ",
        ),
        project_files=(r'<context name="userRules">',),
        file_openings=("<context",),
    ),
    Client(
        "aider",
        is_sender=_opens_with("Act as an expert "),
        own_results=(r"Output from ", r"I am working with you on code in a git repository"),
        appendices=(
            r"\n\nHere is the content of https?://\S+:\n",
            r"\n\nTo suggest changes to a file you MUST",
            r"\n\n# (?:\*SEARCH/REPLACE block\*|File editing|V4A Diff Format) [Rr]ules:",
            r"\n\nNEVER RETURN CODE!",
            r"\n\nYou are diligent and tireless!",
            r"\n\nPay careful attention to the scope of the user",
            r"\n\nReply in [A-Z]\w+\.\n+\Z",
        ),
        results=(
            r"I ran this command:\n\n(?s:.*?)\n\nAnd got this output:\n",
            r"\s*# Fix any errors below, if possible",
            r"Here is the content of https?://\S+:\n",
            r"(?:I have|These files have been) \*added these files to the chat\*",
            r"Here are (?:some READ ONLY files|summaries of some files)",
            r"These are some files we have been discussing that we may want to edit",
            r"# \d+ SEARCH/REPLACE blocks? failed to match",
            r"(?:UnifiedDiffNo\w+:|No filename provided before)",
            r"\s*(?:I've written your instructions in comments|Find the \"AI\" comments below)",
        ),
        notices=(
            r"I am not sharing (?:any files|the full contents)",
            r"Don't try and edit any existing code without asking me to add the files",
            r"I (?:committed the changes with git hash|added these files to the chat:)",
            r"I (?:made those changes to|updated|edited) the files(?: myself)?\.\Z",
            r"I didn't see any properly formatted edits",
            r"I have updated the set of files added to the chat",
        ),
        summaries=(r"I spoke to you previously about a number of things\.\n",),
        resets=(r"I switched to a new code base\. Please don't",),
        reminders=(r"\n\n(?!Here is the content)", r"I am not sharing"),
        side_instructions=(
            r"You are an expert software engineer that generates concise, one-line Git",
            r"\*Briefly\* summarize this partial conversation",
        ),
        side_requests=(r"# USER\n(?s:.*?)\n# ASSISTANT\n",),
    ),
    Client(
        "Open WebUI",
        prefixes=(r"### Task:\nRespond to the user query (?s:.*)</context>\s*",),
        appendices=(r"\n\n#### Code Interpreter\n",),
        results=(r"Here are the images from the tool results", r"\[ASYNC SUBAGENT COMPLETE"),
        side_requests=(
            r"### Task:\n(?!Respond to the user query)(?s:.*)<chat_history>",
            r"### Task:\n(?:Summarize the conversation history|You are an autocompletion system)",
            r'History:\nUSER: """',
            r"Your task is to reflect the speaker's likely facial expression",
            r"You have been provided with a set of responses from various models",
        ),
        side_instructions=(r"Available Tools: \[",),
        project_files=(r"<context>\s*<source id=",),
    ),
    Client(
        "smolagents",
        is_sender=_opens_with("New task:\n"),
        is_subagent=_opens_with("New task:\nYou're a helpful agent named "),
        own_results=(
            r"Observation:",
            r"Error:\n",
            r"Call id: ",
            r"Now proceed and carry out this plan",
        ),
        prefixes=(r"New task:\n",),
        appendices=(r"\nYou have been provided with these additional arguments",),
        results=(r"Observation:\n",),
        reminders=(r"New task:",),
        side_requests=(r"You are a world expert at analyzing a situation",),
        side_instructions=(
            r"You are a world expert at analyzing a situation",
            r"An agent tried to answer a user query",
        ),
    ),
    Client("Cursor", voice_tags=("user_query",)),
    Client("Copilot", voice_tags=("userRequest",)),
    Client(
        "those that put the time first",
        prefixes=(r"\[[^\[\]\n]{0,40}\d:\d\d[^\[\]\n]{0,30}\][ \t]+",),
        reminders=(r"\[[^\[\]\n]{0,40}\d:\d\d",),
    ),
)


def any_of(patterns: Patterns) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{each})" for each in patterns) or "(?!)")


def _all(field: str) -> Patterns:
    return tuple(each for client in CLIENTS for each in getattr(client, field))


class _Shapes:
    """Each field of the table, over all clients."""

    voice_tags = frozenset(_all("voice_tags"))
    answer_tags = voice_tags.union(_all("answer_tags"))
    asking_tools = _all("asking_tools")
    # A model writes the question that this quotes, so only the last ending is surely the client's.
    asked_results = re.compile(rf"\s*+\[(?:{'|'.join(asking_tools)})(?s: .*)?\] Result:")
    answers = re.compile(rf"(?:[^<\n]{{0,200}}\n)?\s*+<(?:{'|'.join(answer_tags)})>")

    prefixes = any_of(_all("prefixes"))
    quotings = any_of(_all("quotings"))
    appendices = any_of(_all("appendices"))
    arguments = any_of(_all("arguments"))
    interruptions = any_of(_all("interruptions"))
    notices = any_of(_all("notices"))
    expansions = any_of(_all("expansions"))
    results = any_of(_all("results"))
    result_marks = any_of(_all("result_marks"))
    summaries = any_of(_all("summaries"))
    summary_marks = any_of(_all("summaries") + _all("summary_marks"))
    resets = any_of(_all("resets"))
    reminders = any_of(_all("reminders"))
    side_requests = any_of(_all("side_requests"))
    side_instructions = any_of(_all("side_instructions"))
    transcripts = any_of(_all("transcripts"))
    folders = any_of(_all("folders"))
    environments = any_of(_all("environments"))
    file_openings = _all("file_openings")
    conversation_headers = _all("conversation_headers")
    project_files = any_of(_all("project_files"))
    volatile = any_of(_all("volatile"))
    shell_commands = any_of(_all("shell_commands"))


SHAPES = _Shapes()
RECOGNISABLE = tuple(client for client in CLIENTS if client.is_sender is not _never)
