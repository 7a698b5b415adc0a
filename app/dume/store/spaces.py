"""The kinds of cell. The numbers are part of the store's format and are never reused."""

from enum import IntEnum
from functools import cache


class Space(IntEnum):
    ONCE = 1  # hash of a once-key -> when it was used, and a hash of its request
    API_KEY = 2  # hash of the secret -> key; in the system tenant

    JOURNAL = 3  # entity, revision -> who changed which records
    PAST = 4  # entity, kind, record, revision, position -> the record before that change
    BIN = 5  # entity, kind, record, revision -> all that a chat or a model had forgotten of it
    GONE = 6  # entity -> when it last forgot; entity, kind, slot -> when that was forgotten

    PERSONAL = 7  # tenant -> the entities that are some key's own; in the system tenant
    PROJECT = 8  # entity -> its name, and the folders that are bound to it
    PROJECT_LOOKUP = 9  # hash of a folder or an origin -> the entity

    ENTITY = 10  # entity -> its name and counters
    SCHEMA = 11  # entity, opcode -> declared or minted schema
    KEY_NAME = 12  # entity, hash of a key -> opcode
    REGISTER = 13  # entity, opcode -> the 32-byte record
    PAYLOAD = 14  # entity, opcode -> the register's key, value and origin
    HISTORY = 15  # entity, revision, position -> one change
    PRIORITY = 16  # entity, rank, revision, position -> an entry that competes for the block
    BLOCK = 17  # entity -> the rendered block
    PROPOSAL = 18  # entity, slot -> a change held for approval

    CABINET = 20  # entity -> counters, and the rules and last handoff as a prompt shows them
    WORKFLOW = 21  # entity, workflow -> its current version; a rule is a kind of workflow
    WORKFLOW_VERSION = 22  # entity, workflow, version -> an earlier version
    HANDOFF = 23  # entity, revision -> a handoff

    CARD = 30  # entity, kind, hash of its id -> a card

    CHUNK = 40  # entity, content hash, position -> a piece of a document's text
    FILE = 41  # entity, folder, hash of a path -> the file, and the hash of its content
    CONTENT_FILE = 42  # entity, content hash, folder, hash of a path -> nothing; a way back
    CONTENT = 43  # entity, content hash -> what is known of the content as a whole
    FOLDER = 44  # entity, folder -> an ingested folder
    INGEST_ROOT = 45  # hash of a path -> a folder that remote callers may ingest from
    LOOSE_CONTENT = 46  # entity, ingest, content hash -> since when no file may name it
    SHELF = 47  # entity, content hash -> text that is kept only for undo

    MEMORY = 50  # entity, memory -> the memory
    MEMORY_SAID = 51  # entity, hash of what a memory says -> its cell's key
    MEMORY_KEY = 52  # entity, hash of a key -> the cell's key of its active memory
    MEMORY_VERSION = 53  # entity, memory, version -> an earlier version
    LINK = 54  # entity, memory, direction, memory, hash of a label -> the label
    FORGOTTEN = 55  # entity, memory -> when it was forgotten, so that no file brings it back
    SYNCED = 56  # entity, hash of a file, entry -> its fingerprint; see portable/ledger.py
    DECISION = 57  # entity, 0, place -> a decision; entity, 1, memory, place -> a way back to it
    JOB = 58  # hash of a name -> a job's lease or progress; in the system tenant
    MEMORY_LATEST = 59  # entity -> the order of what was last said
    MEMORY_PROPOSED = 60  # only in format 1
    LESSON_SOURCES = 61  # entity, memory -> the ids that an erased lesson came of
    MEMORY_USED = 62  # entity, memory -> when recall last returned it, if it might fade
    LINK_PARKED = 63  # as LINK, while either memory is removed but could come back
    MEMORY_FEATURED = 64  # entity, memory -> its cell's key, if a profile may show it

    EPISODE = 70  # only in format 1
    CAPTURE = 71  # entity -> whether its conversations are stored, if that was chosen
    CONVERSATION = 72  # entity, conversation -> whose it is, and when
    CONVERSATION_RECENT = 73  # entity, person, when it last changed, conversation -> nothing
    TURN = 74  # entity, conversation, number -> all of a turn but its two messages
    TURN_TEXT = 75  # entity, conversation, number, position -> a piece of either message
    TURN_MARK = 76  # entity, hash of what a request shows of a turn -> that turn's place
    STANDING = 77  # entity, person, conversation, number -> that turn's standing statements

    @classmethod
    def _missing_(cls, number: object) -> "Space | None":
        """A kind may number spaces of its own, as `Space(80)`."""
        if not isinstance(number, int) or not 0 < number < 255:
            return None
        space = int.__new__(cls, number)
        space._name_ = f"SPACE_{number}"
        space._value_ = number
        return space


space_numbered = cache(Space)  # an enum is slow to look a number up

# In the other spaces, the key of a cell that belongs to an entity starts with that entity.
TENANT_SPACES = frozenset(
    {Space.ONCE, Space.API_KEY, Space.PERSONAL, Space.PROJECT_LOOKUP, Space.INGEST_ROOT, Space.JOB}
)
