"""Whether an entity's journal, images, bin and proposals can be read, and agree."""

from collections.abc import Iterator

from dume.core.names import Entity
from dume.records import journal
from dume.records.bin import list_bin
from dume.records.kind import Kinds
from dume.records.proposals import change_in, list_proposals
from dume.store.contract import Snapshot


def journal_faults(snapshot: Snapshot, entity: Entity, kinds: Kinds) -> Iterator[str]:
    numbers = {kind.number for kind in kinds}
    places = set()
    for revision, entry in journal.list_entries(snapshot, entity):
        if revision > snapshot.revision:
            yield "The journal holds a revision that is yet to come."
        for position, step in entry.numbered_steps():
            places.add((step.ref, revision, position))
            if step.kind not in numbers:
                yield f"Revision {revision} changed a kind of record that is not known."
    for image in journal.list_images(snapshot, entity):
        summary = kinds[image.ref.kind].summary_of(image.ref.key, image.data)
        if image[:3] not in places:
            yield f"An earlier state of {summary.name} has outlived its step in the journal."
    for ref, _, contents in list_bin(snapshot, entity):
        if contents.image:
            kinds[ref.kind].summary_of(ref.key, contents.image)
    for proposal in list_proposals(snapshot, entity):
        change_in(proposal, kinds)
