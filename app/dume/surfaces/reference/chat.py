"""What can be typed in a chat, and the keys that come with Dume."""

from collections.abc import Iterator, Mapping
from typing import get_args

from dume.core.builtins import BUILT_INS
from dume.core.directives import ASSISTANT_VERBS
from dume.core.grammar import Verb
from dume.core.record import Flag
from dume.core.schema import MINTED_OPCODES
from dume.kinds.cabinet.ids import LETTERS
from dume.kinds.registers.packs import FIRST_OPCODES
from dume.surfaces.reference.markdown import Row, as_code, page, table

# Each verb's argument and effect.
_VERBS: Mapping[Verb, tuple[str, str]] = {
    "set": ("KEY=VALUE", "Saves the rest of the line as a register. Quotes are optional."),
    "unset": ("KEY", "Removes a register. Its history stays."),
    "remember": ("TEXT", "Saves a memory."),
    "rule": ("TEXT", "Adds a rule. It is held unless only directives come before it."),
    "bootstrap": ("PACK", "Declares the keys of a pack."),
    "flush": ("", "Renders the entity's conversations afresh, and starts a window anew."),
    "intake": ("", "Has the judge, or else the chat's model, save this conversation's facts."),
    "undo": ("", "Takes back the last write that a chat or a model made."),
    "approve": ("", "Commits this conversation's proposals. It must be the whole message."),
    "reject": ("", "Discards them. It must be the whole message."),
    "forget": ("WORDS", "Moves the records that hold all of those words to the bin."),
    "state": ("", "Has the model tell you what is remembered, and what waits for approval."),
    "continue": ("", "Adds the handoff from your last conversation."),
    "private": ("", "Erases this conversation's stored turns, and stores no more of them."),
}
_SPELLING = f"""- `global` before a verb, as in `dume: global set indent=tabs`, writes to the \
personal entity.
- `!` may stand for `dume:`. `!set KEY=VALUE` also works in the middle of a line, for one word or a
  quoted value.
- A model's reply may use only {as_code(ASSISTANT_VERBS)}. Each counts only on a line of its own,
  outside code blocks, in a reply that ended cleanly.
- [Whose words count](../security.md#whose-words-count) says when a directive is held or ignored."""
_OPCODES = f"""Each key has a number, its *opcode*. An entity numbers its own keys from \
{MINTED_OPCODES[0]} to {MINTED_OPCODES[-1]},
and never reuses a number. Every entity has the keys below, and the packs \
{as_code(FIRST_OPCODES)} declare more."""
_RAW = """A register's `raw_hex` is 32 big-endian bytes: the entity's UUID (16), the opcode (2), \
flags (2),
Unix seconds (4) and the value (8). For text, that value is the start of its SHA-256."""


def directives_page() -> str:
    return page("Directives", table(("line", "what it does"), _directives()), _SPELLING)


def keys_page() -> str:
    categories = ((f"`{name}`", f"`WF-{letter}1`") for name, letter in LETTERS.items())
    return page(
        "Built-in names",
        "## Registers",
        _OPCODES,
        table(("key", "opcode", "type", "meaning"), _built_ins()),
        _RAW,
        table(("flag", "bit"), ((f"`{flag.name}`", f"`{flag.value:#x}`") for flag in Flag)),
        "## Categories of rules and workflows",
        table(("category", "first id"), categories),
    )


def _directives() -> Iterator[Row]:
    for verb in get_args(Verb):
        argument, effect = _VERBS[verb]
        line = f"dume: {verb} {argument}".strip()
        yield f"`{line}`", effect


def _built_ins() -> Iterator[Row]:
    for each in BUILT_INS:
        kind = as_code(each.enum_values.values()) or each.data_type
        yield f"`{each.name}`", str(each.opcode), kind, each.description
