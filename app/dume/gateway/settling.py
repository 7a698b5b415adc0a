"""What follows a reply, before the client has the end of it."""

from dataclasses import dataclass
from functools import partial

from dume.core.directives import may_hold_directive
from dume.gateway.fullness import Fullness
from dume.gateway.metering import Meter, forgot_at
from dume.gateway.offloading import sized
from dume.gateway.preparing import Prepared
from dume.gateway.prompt.compose import after_reply
from dume.gateway.prompt.replay import Replay
from dume.gateway.sequel import Left, newest_words
from dume.gateway.turn.origin import RelayedText
from dume.gateway.turn.reply import ReplyReader
from dume.gateway.writing import Writer, Written
from dume.wire.reply import Reply


@dataclass(frozen=True, slots=True)
class Settler:
    writer: Writer
    written: Written  # of the request's own directives
    prepared: Prepared | None  # None without memory
    replay: Replay
    fullness: Fullness
    meter: Meter
    body: bytes  # as it was sent

    async def settle(self, reply: Reply, *, is_echo: bool = False) -> None:
        """`is_echo` marks Dume's own reply, which no model wrote and no chain holds."""
        writer, prepared, meter = self.writer, self.prepared, self.meter
        services, turn = writer.services, writer.turn
        reader = self._reader(reply)
        self._measure(reply)
        entries = self.fullness.entries(meter.conversation, meter.usage)
        replied = Written([])
        if not is_echo:
            services.learner.relayed(reply.text, writer.request.grant.tenant)
            entries |= self._origin_entries(reply, reader)
        if prepared and not is_echo and may_hold_directive(reply.text):
            # A client that hangs up meanwhile must not cost the marks of where this text came from.
            services.cache_writer.put(entries)
            replied = await writer.commit_reply(reply, reader, prepared.revision)
        meter.assistant = replied.outcomes
        entries |= self._sequel_entries(reply, reader, replied)
        forgot = forgot_at(services.runtime, turn)
        entries |= meter.entries(forgot)
        if prepared and prepared.forgot_at == forgot and not (is_echo and turn.prompt.chain):
            entries |= await sized(writer.request, partial(self._edit_entries, prepared, reply))
        await services.cache_writer.put(entries)
        if prepared and forgot_at(services.runtime, turn) != forgot:
            # It was forgotten as the text was being put, so forgetting may have swept too early.
            services.runtime.cache.drop(turn.scope)
        meter.finish()

    def _measure(self, reply: Reply) -> None:
        composed = self.prepared.composed if self.prepared else None
        sent = composed.prompt if composed else self.writer.turn.prompt
        added = composed.edits.added_bytes if composed else 0
        self.meter.reply = reply
        self.meter.conversation = self.writer.sequel.conversation(reply)
        self.meter.usage = self.fullness.usage(reply, sent, self.body, added)

    def _reader(self, reply: Reply) -> ReplyReader:
        writer = self.writer
        edits = self.prepared.composed.edits if self.prepared else None
        is_recalled = edits is not None and edits.quotes_documents
        return ReplyReader(
            writer.turn,
            RelayedText(writer.services.runtime.cache, writer.turn.scope),
            added=[each.text for each in edits.insertions] if edits else (),
            knows_outside_text=is_recalled or reply.fetched or writer.sequel.chain_has_outside_text,
            sweeps=writer.turn.asks_to("intake"),
        )

    def _origin_entries(self, reply: Reply, reader: ReplyReader) -> dict[bytes, bytes]:
        turn, request = self.writer.turn, self.writer.request
        runtime = self.writer.services.runtime
        said = newest_words(turn.speakers)
        entries = reader.relayed.entries(reply, said, reader.doubt, is_side=turn.is_side)
        if entries and request.named_entity() is None:
            # A request for a title lacks the folder or the tag that named this entity.
            fallback = request.grant.entity(None, runtime.settings.default_entity_id)
            if fallback.id != turn.entity.id:
                others = RelayedText(runtime.cache, request.grant.tenant + fallback.id)
                entries |= others.entries(reply, said, reader.doubt, is_side=turn.is_side)
        return entries

    def _sequel_entries(
        self, reply: Reply, reader: ReplyReader, replied: Written
    ) -> dict[bytes, bytes]:
        sequel, turn = self.writer.sequel, self.writer.turn
        unsaved = [each for each in replied.outcomes if not each.committed]
        entries = sequel.for_history(reply, unsaved)
        if turn.prompt.chain or turn.prompt.chainable:
            left = Left(
                unsaved,
                marks=self.written.marks + replied.marks,
                conversation=self.meter.conversation,
                tokens=self.meter.usage.total,
                has_outside_text=reader.knows_outside_text or turn.speakers.has_outside_text,
            )
            entries |= sequel.for_chain(reply, left)
        return entries

    def _edit_entries(self, prepared: Prepared, reply: Reply) -> dict[bytes, bytes]:
        edits, prompt = prepared.composed.edits, self.writer.turn.prompt
        is_live = prepared.composed.rendering == "live"
        entries = {} if is_live else self.replay.for_history(edits, reply)
        if prompt.chain or prompt.chainable:
            chained = after_reply(edits, reply)
            if chained.dictated or chained.replied or not is_live:
                entries |= self.replay.for_chain(chained, reply)
        return entries
