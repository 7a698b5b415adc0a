"""What follows a reply, before the client has the end of it."""

from functools import partial

from msgspec import Struct

from dume.core.directives import may_hold_directive
from dume.gateway.capture import Recording
from dume.gateway.fullness import Fullness
from dume.gateway.metering import Meter, forgot_at
from dume.gateway.offloading import sized
from dume.gateway.preparing import Prepared
from dume.gateway.private_summaries import PrivateSummaries
from dume.gateway.prompt.compose import after_reply
from dume.gateway.prompt.replay import Replay
from dume.gateway.sequel import Left, newest_words
from dume.gateway.sparing import Sparing
from dume.gateway.turn.origin import RelayedText
from dume.gateway.turn.reply import ReplyReader
from dume.gateway.turn.voice import may_hold_tag
from dume.gateway.writing import CarriedOut, Writer
from dume.wire.reply import Reply


class Settler(Struct, frozen=True):
    writer: Writer
    written: CarriedOut  # of the request's own directives
    prepared: Prepared | None  # None without memory
    replay: Replay
    fullness: Fullness
    meter: Meter
    recording: Recording
    body_bytes: int  # as it was sent
    sparing: Sparing

    async def settle(self, reply: Reply, *, is_echo: bool = False) -> None:
        """`is_echo` marks Dume's own reply, which no model wrote and no chain holds."""
        with self.sparing:
            await self._settle(reply, is_echo)
        self.meter.finish()

    async def _settle(self, reply: Reply, is_echo: bool) -> None:
        prepared, meter = self.prepared, self.meter
        services, turn = self.writer.services, self.writer.turn
        sized_for_reply = partial(sized, self.writer.request, reply_size=reply.size)
        entries, reader = await sized_for_reply(partial(self._read, reply, is_echo))
        if reader:
            replied = CarriedOut([])
            if prepared and not is_echo and may_hold_directive(reply.text):
                replied = await self.writer.commit_reply(reply, reader, prepared.revision)
            meter.assistant = replied.outcomes
            entries |= await sized_for_reply(partial(self._sequel_entries, reply, reader, replied))
        texts = meter.entries(prepared.saved.forgot_at if prepared else 0)
        if prepared and not (is_echo and turn.prompt.chain):
            texts |= await sized_for_reply(partial(self._edit_entries, prepared, reply))
        cached = services.cache_writer.put(entries | texts)
        await self.recording.replied(None if is_echo else reply)
        await cached
        if prepared and (forgot := forgot_at(services.runtime, turn)) != prepared.saved.forgot_at:
            # Something that the prompt may have shown was forgotten while the model answered.
            services.runtime.cache.drop(turn.scope)
            services.runtime.cache.put(entries | meter.entries(forgot))

    def _read(self, reply: Reply, is_echo: bool) -> tuple[dict[bytes, bytes], ReplyReader | None]:
        """What later requests need of it. Most replies hold nothing more, and get no reader."""
        writer, turn = self.writer, self.writer.turn
        self._measure(reply)
        entries = self.fullness.entries(self.meter.conversation, self.meter.usage)
        if belonging := turn.identity.belonging:
            entries |= belonging.of_reply(turn.entity, reply)
        entries |= PrivateSummaries(turn, writer.request.grant.tenant).entries(reply)
        entries |= writer.sequel.answered()
        if not is_echo:
            writer.services.learner.relayed(reply.text, writer.request.grant.tenant)
        is_marked = may_hold_directive(reply.text) or may_hold_tag(reply.text) or reply.arguments
        if not (is_marked or turn.prompt.chain or turn.prompt.chainable):
            return entries, None
        reader = self._reader(reply)
        if not is_echo and (origins := self._origin_entries(reply, reader)):
            # At once: a client that hangs up now may still keep the reply, and send it back.
            writer.services.runtime.cache.put(entries | origins)
            entries |= origins
        return entries, reader

    def _measure(self, reply: Reply) -> None:
        composed = self.prepared.composed if self.prepared else None
        sent = composed.prompt if composed else self.writer.turn.prompt
        added = composed.edits.added_bytes if composed else 0
        self.meter.reply = reply
        self.meter.conversation = self.writer.sequel.conversation(reply)
        self.meter.usage = self.fullness.usage(reply, sent, self.body_bytes, added)

    def _reader(self, reply: Reply) -> ReplyReader:
        writer = self.writer
        edits = self.prepared.composed.edits if self.prepared else None
        is_recalled = edits is not None and edits.quotes_documents
        return ReplyReader(
            writer.turn,
            RelayedText(writer.services.runtime.cache, writer.turn.scope),
            added=[each.text for each in edits.insertions] if edits else (),
            knows_outside_text=is_recalled or reply.fetched or writer.sequel.chain_has_outside_text,
            heard=writer.sequel.heard,
            sweeps=writer.turn.asks_to("intake"),
        )

    def _origin_entries(self, reply: Reply, reader: ReplyReader) -> dict[bytes, bytes]:
        turn, request = self.writer.turn, self.writer.request
        runtime = self.writer.services.runtime
        said = partial(newest_words, turn.speakers)
        entries = reader.relayed.entries(reply, said, reader.doubt)
        if entries and request.named_entity() is None:
            # A request for a title lacks the folder or the tag that named this entity.
            fallback = request.grant.entity(None, runtime.settings.default_entity_id)
            if fallback.id != turn.entity.id:
                others = RelayedText(runtime.cache, request.grant.tenant + fallback.id)
                entries |= others.entries(reply, said, reader.doubt)
        return entries

    def _sequel_entries(
        self, reply: Reply, reader: ReplyReader, replied: CarriedOut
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
                heard=reader.heard_with(reply),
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
