"""A whole kind of record, which `test_new_kind` adds to a copy of the source."""

from contextlib import contextmanager

from msgspec.structs import replace

from dume.core.names import name_hash
from dume.records.entities import ensure_entity
from dume.records.kind import Found, Kind, Summary, Text, delete_cells
from dume.records.lines import Line
from dume.store.spaces import Space

QUOTE = Space(200)


class QuoteLine(Line, tag="quote"):
    text: str

    def screened(self, screen):
        return replace(self, text=screen.text("text", self.text))


class Quotes(Kind):
    name, number, labels = "quote", 200, ("quote",)
    spaces = frozenset({QUOTE})
    lines = (QuoteLine,)
    searchable = {QUOTE: bytes.decode}  # noqa: RUF012 - never changed

    def put(self, edit, key, text):
        before = edit.draft.get(QUOTE, edit.entity.id + key)
        if text is None:
            edit.draft.delete(QUOTE, edit.entity.id + key)
        else:
            ensure_entity(edit.draft, edit.entity)
            edit.draft.put(QUOTE, edit.entity.id + key, text)
        if before != text:
            edit.log(self.number, key, "add" if text else "remove", before)
        return before

    def summary_of(self, key, image):
        return Summary(self.name, f"quote_{key.hex()}", "", image.decode())

    def summaries(self, snapshot, entity, keys):
        images = {key: snapshot.get(QUOTE, entity.id + key) for key in keys}
        return {key: self.summary_of(key, image) for key, image in images.items() if image}

    def texts(self, snapshot, entity):
        return (
            Text(cell.key[16:], cell.value.decode()) for cell in snapshot.scan(QUOTE, entity.id)
        )

    def find(self, snapshot, entity, ids, keys):
        return {id: [bytes.fromhex(id[6:])] for id in ids if id.startswith("quote_")}

    def found(self, snapshot, entity, space, key):
        summary = self.summaries(snapshot, entity, [key]).get(key)
        return summary and Found(self.name, summary.id, summary.text)

    def revert(self, edit, reversals, *, force):
        for step, _, before in reversals:
            self.put(edit, step.key, before)

    def remove(self, edit, keys):
        return {key: image for key in keys if (image := self.put(edit, key, None))}

    def restore(self, edit, images):
        for key, image in images.items():
            self.put(edit, key, image)

    def wipe(self, edit):
        return delete_cells(edit, self.spaces, QUOTE)

    def export(self, snapshot, entity):
        return (QuoteLine(each.text) for each in self.texts(snapshot, entity))

    @contextmanager
    def importer(self, edit, notes):
        yield lambda line: self.put(edit, name_hash(line.text), line.text.encode()) is None

    def faults(self, snapshot, entity):
        for key, text, _ in self.texts(snapshot, entity):
            if key != name_hash(text):
                yield "A quote is stored under another's key."
