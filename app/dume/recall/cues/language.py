"""The patterns that each language has. They see a text as `clauses_of` leaves it."""

from dataclasses import dataclass

Patterns = tuple[str, ...]
TOPIC = r"[^|]+"
FEW_WORDS = r"(?: \w+){0,4}"


@dataclass(frozen=True, slots=True)
class Language:
    openers: Patterns  # greetings, fillers and polite forms
    closers: Patterns
    go_on: Patterns
    resume: Patterns
    forget: Patterns
    mentions: Patterns  # anywhere: the message is a text to work on, or reports speech
