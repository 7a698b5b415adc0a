"""The kinds of record. A new one is a package here, and its line in `KINDS`."""

from dume.kinds.cabinet.handoff_kind import Handoffs
from dume.kinds.cabinet.workflow_kind import Workflows
from dume.kinds.cards.kind import Cards
from dume.kinds.conversations.kind import Conversations
from dume.kinds.documents.kind import Documents
from dume.kinds.memories.kind import Memories
from dume.kinds.registers.kind import Registers
from dume.records.forget import Forget
from dume.records.kind import Kinds
from dume.records.proposal_kind import Proposals

KINDS = Kinds(
    Registers(),
    Memories(),
    Workflows(),
    Handoffs(),
    Cards(),
    Documents(),
    Conversations(),
    Proposals(),
    changes=[Forget],
)
