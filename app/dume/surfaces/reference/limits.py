"""The fixed limits, each from the constant that enforces it."""

from dume.access import room
from dume.code.building import MAX_SOURCE_BYTES
from dume.core.directives import MAX_DIRECTIVES
from dume.core.names import MAX_ENTITY_NAME, MAX_KEY
from dume.core.values import MAX_VALUE_BYTES
from dume.gateway.directives import MAX_FORGOTTEN
from dume.gateway.extraction.learner import MAX_SWEPT
from dume.gateway.extraction.question import MAX_CHARACTERS as MAX_JUDGED
from dume.gateway.upstream.relay import MAX_READ_BYTES
from dume.gateway.upstream.transport import MAX_FETCHED_BYTES
from dume.intake import child, exclusions, reduction
from dume.intake.readers import blocks, mime, package, parsing, pdf, tables, xml_parts
from dume.intake.readers.document import DEEPEST
from dume.intake.readers.fields import MOST_FIELDS
from dume.intake.readers.office import workbook
from dume.kinds.cabinet import wording
from dume.kinds.cards.payload import MAX_PAYLOAD_BYTES
from dume.kinds.conversations.screening import MAX_MESSAGE_CHARACTERS
from dume.kinds.documents.field_registers import QUOTA
from dume.kinds.memories.screening import MAX_TAGS
from dume.models.embedder import MAX_CHARACTERS as MAX_EMBEDDED
from dume.ops import memories, writes
from dume.outbound.transport import MAX_HEADER_BYTES as MAX_REPLY_HEADER_BYTES
from dume.portable import folder, reading
from dume.records.proposals import MAX_PROPOSALS
from dume.records.retention import KEPT_CHANGES
from dume.store.environment import LOCK_SECONDS
from dume.surfaces.http.bodies import MAX_BODY_BYTES
from dume.surfaces.http.guard import MAX_HEADER_BYTES
from dume.surfaces.reference.markdown import page, table
from dume.surfaces.server.connections import MAX_CONNECTIONS, MAX_HEADERS
from dume.surfaces.server.main import KEEP_ALIVE_SECONDS, MAX_THREADS
from dume.telemetry.turns import MAX_TURNS
from dume.wire import body
from dume.wire.prompt import MAX_READ_CHARACTERS
from dume.wire.reply import MAX_KEPT_CHARACTERS
from dume.wire.sse import MAX_EVENT_BYTES


def _size(count: int) -> str:
    if count >= 1 << 20:
        return f"{count >> 20:,} MB"
    return f"{count >> 10} KB"


_REQUESTS = (
    ("the address and headers", f"{_size(MAX_HEADER_BYTES)}; {MAX_HEADERS} headers", "431"),
    ("a body, as sent and once inflated", _size(MAX_BODY_BYTES), "413"),
    ("values in JSON", f"{body.MAX_PARTS:,}", "413"),
    ("levels of JSON", f"{body.MAX_DEPTH}", "400"),
    (
        "all bodies under way",
        f"{_size(room.ORDINARY_POOL_BYTES)}, and {_size(room.LARGE_POOL_BYTES)} more for those "
        f"over {_size(room.LARGE_BYTES)}",
        f"A request waits for {room.WAIT_SECONDS} seconds, and then gets 503.",
    ),
    (
        "connections",
        f"{MAX_CONNECTIONS:,}, or half the limit on open files",
        "An idle one is closed, or else the new one gets 503.",
    ),
    ("ingests", f"{child.UNDER_WAY} under way, of which {child.AT_ONCE} run at once", "503"),
    ("a connection between requests", f"{KEEP_ALIVE_SECONDS} seconds", "It is closed."),
    ("threads", f"{MAX_THREADS}, and NumPy's one for each core", "Work waits for its turn."),
    ("a client that stalls", "the setting `client_timeout`", "408"),
    ("a wait for another process's write", f"{LOCK_SECONDS} seconds", "503"),
    (
        "a message",
        f"{MAX_READ_CHARACTERS:,} characters",
        "It passes whole, but the rest is not read and its conversation is not stored.",
    ),
    ("a streamed reply", f"{MAX_KEPT_CHARACTERS:,} characters", "It passes, but saves nothing."),
    ("any other reply", _size(MAX_READ_BYTES), "It passes unread."),
    ("an event of a stream", _size(MAX_EVENT_BYTES), "The stream ends with an error."),
    ("a header of an upstream's reply", _size(MAX_REPLY_HEADER_BYTES), "502"),
    ("an upstream's list of models", _size(MAX_FETCHED_BYTES), "It counts as no answer."),
)
_RECORDS = (
    ("an entity's name", f"{MAX_ENTITY_NAME} characters"),
    ("a register's key", f"{MAX_KEY} characters"),
    ("a register's value", _size(MAX_VALUE_BYTES)),
    ("registers in a batch", f"{writes.MAX_BATCH:,}"),
    ("memories in a batch", f"{memories.MAX_BATCH:,}"),
    ("a memory's tags", f"{MAX_TAGS}"),
    ("directives in a message; past it none is saved", f"{MAX_DIRECTIVES}"),
    ("records for one `dume: forget`; past it none is moved", f"{MAX_FORGOTTEN}"),
    ("an entity's proposals", f"{MAX_PROPOSALS:,}"),
    *((f"`{name}` in the Cabinet", _size(limit)) for name, limit in wording.LIMITS.items()),
    ("any other text in the Cabinet", _size(wording.DEFAULT_LIMIT)),
    ("a card's payload", _size(MAX_PAYLOAD_BYTES)),
    ("a stored message; a longer one loses its middle", f"{MAX_MESSAGE_CHARACTERS:,} characters"),
    ("what the embedder gets of a text", f"{MAX_EMBEDDED:,} characters"),
    ("what the judge gets of a turn", f"{MAX_JUDGED:,} characters"),
    ("turns that `dume: intake` reads", f"the newest {MAX_SWEPT}"),
    ("an entity's changes that outlast `history_days`", f"the newest {KEPT_CHANGES:,}"),
    ("turns whose counts and timings are kept", f"{MAX_TURNS:,}"),
)
_FILES = (
    ("a file to ingest", _size(exclusions.MAX_FILE_BYTES)),
    ("files in one ingest; past it the folder is refused", f"{reduction.MAX_FILES:,}"),
    ("a source file in the code graph; a longer one is still searchable", _size(MAX_SOURCE_BYTES)),
    ("registers from configuration files", f"{MOST_FIELDS} a file, {QUOTA} an entity"),
    ("an unpacked document", f"{package.MOST_MEGABYTES} MB; Excel {workbook.MOST_MEGABYTES} MB"),
    ("members of an archive", f"{package.MOST_MEMBERS:,}"),
    ("parts of a mail", f"{mime.MOST_PARTS:,}"),
    ("a header of a mail", f"{mime.LONGEST_HEADER:,} characters"),
    ("levels of YAML, XML, RTF or mail", f"{DEEPEST}"),
    ("XML elements in a part, which may define no entity", f"{xml_parts.MOST_ELEMENTS:,}"),
    ("values that YAML aliases repeat", f"{parsing.MOST_ALIASED:,}"),
    ("pages of a PDF", f"{pdf.MOST_PAGES:,}"),
    ("a sheet", f"{tables.MOST_ROWS:,} rows, {tables.MOST_COLUMNS:,} columns"),
    ("cells of a workbook", f"{tables.MOST_CELLS:,}"),
    ("rows and paragraphs of a file", f"{blocks.MOST_BLOCKS:,}"),
    ("the text of a file", f"{blocks.MOST_CHARACTERS:,} characters"),
    ("a file in `.agent/`", _size(folder.MAX_FILE_BYTES)),
    ("an export to import", _size(reading.MAX_FILE_BYTES)),
)


def limits_page() -> str:
    return page(
        "Limits",
        "These are fixed. Budgets, rates and retention are [settings](settings.md). "
        "A KB is 1,024 bytes, and an MB 1,024 KB.",
        "## Requests, for each worker",
        table(("what", "at most", "past it"), _REQUESTS),
        "## Records",
        table(("what", "at most"), _RECORDS),
        "## Files",
        table(("what", "at most"), _FILES),
    )
