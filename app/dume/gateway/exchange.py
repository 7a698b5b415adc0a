"""One chat request, from its body to the end of its reply."""

import asyncio
import logging
import time
from functools import partial

from dume.access.incoming import Incoming
from dume.core.errors import DumeError, TooLargeError
from dume.gateway import echo
from dume.gateway.composer import Composer, sized
from dume.gateway.directives import Place
from dume.gateway.downstream import Downstream
from dume.gateway.metering import Meter, count_refusal
from dume.gateway.outcomes import Outcome, header_text, notices, receipt_headers
from dume.gateway.prompt.plan import Pin
from dume.gateway.routes import Route
from dume.gateway.scribe import Dictation
from dume.gateway.sequel import Sequel, mark_of, newest_words, turn_id
from dume.gateway.services import Services
from dume.gateway.turn.origin import ReturnedReplies
from dume.gateway.turn.read import Turn, read_turn
from dume.gateway.turn.speakers import own_directives
from dume.gateway.upstream.relay import Relay
from dume.records.bin import count_bin
from dume.records.policy import Author
from dume.records.proposals import list_proposals
from dume.wire.reply import Reply

log = logging.getLogger(__name__)

_STATE_NOTICE = (
    "The user asks what you remember. Tell them the facts and rules that Dume has shown you, "
    "and what follows here."
)


async def converse(services: Services, route: Route, request: Incoming, client: Downstream) -> None:
    began = time.perf_counter()
    try:
        turn = await sized(request, partial(read_turn, request, route.dialect, services.runtime))
        exchange = _Exchange(services, route, request, turn, client, began)
    except DumeError as error:
        count_refusal(services.runtime, route, error.status, began)
        raise
    with exchange.meter:
        await exchange.run()


class _Exchange:
    def __init__(
        self,
        services: Services,
        route: Route,
        request: Incoming,
        turn: Turn,
        client: Downstream,
        began: float,
    ) -> None:
        self._services, self._route, self._request = services, route, request
        self._turn, self._client = turn, client
        self._runtime = runtime = services.runtime
        self._upstream = services.upstreams.for_model(turn.prompt.model)
        self._headers = {**request.headers, "content-type": "application/json"}
        self._once = request.headers.get("idempotency-key")
        self._assistant_writes = turn.writable and runtime.settings.assistant_writes != "off"
        self._composer = Composer(services, route, request, turn, self._upstream)
        self._pins = self._composer.pins
        self._pin: Pin | None = None
        self._sequel = Sequel(runtime.cache, turn.scope, turn.prompt)
        self.meter = Meter(runtime, route, turn, self._upstream.context_tokens, began)

    async def run(self) -> None:
        turn = self._turn
        if turn.directives and self._route.converses:
            await self._carry_out_directives()
        if turn.memory and self._route.converses:
            turn.notices += notices(self._still_unsaved())
        self.meter.watch_forgetting()
        if self._route.converses:
            hear = partial(self._services.learner.hear, turn, self._request.grant)
            await sized(self._request, hear)
        self._client.headers.append((b"x-dume-entity", header_text(turn.entity.name).encode()))
        if turn.outcomes:
            self._client.headers += receipt_headers(turn.outcomes)
        if turn.memory:
            await self._compose()
        body = await sized(self._request, self._upstream_body)
        self.meter.sending(self._composer.prompt, body)
        if turn.prompt.model == echo.ECHO_MODEL:
            await self._echo(body)
        else:
            await self._client.while_connected(self._forward(body))

    async def _carry_out_directives(self) -> None:
        turn = self._turn
        if writes := [each for each in turn.directives if each.verb != "state" or each.problem]:
            author = Author.through("human", self._request.grant)
            dictation = Dictation(writes, turn.entity, author, self._humans_place(), self._once)
            turn.outcomes += await self._services.scribe.commit(dictation)
        if len(writes) < len(turn.directives):
            turn.notices += await asyncio.to_thread(self._overview)

    def _still_unsaved(self) -> list[Outcome]:
        """A proposal may have been settled since the last reply."""
        unsaved = self._sequel.unsaved
        if not unsaved:
            return []
        with self._runtime.store.read(self._request.grant.tenant) as snapshot:
            waiting = {each.id for each in list_proposals(snapshot, self._turn.entity)}
        return [each for each in unsaved if each.fate != "held" or each.proposal_id in waiting]

    def _humans_place(self) -> Place:
        prompt = self._turn.prompt
        mark = self._turn_mark()
        # A first message reads the same each time that someone types it, and so does any message
        # of a `conversation`. Only the SDKs' header shows that one of those is a retry.
        has_history = any(item.role == "assistant" for item in prompt.items)
        is_later = has_history or bool(prompt.chain and not prompt.body.get("conversation"))
        is_retry = self._request.headers.get("x-stainless-retry-count", "0") != "0"
        return Place(
            mark_of=lambda _: mark,
            opening=self._turn.opening,
            earlier_marks=self._sequel.earlier_marks,
            turn=partial(turn_id, prompt),
            may_be_resent=is_later or is_retry,
        )

    def _turn_mark(self) -> bytes:
        return mark_of(self._turn.voice.words) if self._turn.voice else b""

    def _overview(self) -> list[str]:
        with self._runtime.store.read(self._request.grant.tenant) as snapshot:
            parts = [kind.overview(snapshot, self._turn.entity) for kind in self._runtime.kinds]
            binned = count_bin(snapshot, self._turn.entity)
        if binned:
            parts.append(f"Records in the bin: {binned}.")
        return [_STATE_NOTICE, *filter(None, parts)]

    async def _compose(self) -> None:
        hint = self._assistant_writes and not self._turn.prompt.wants_json
        size, composer = len(self._request.body), self._composer
        self._turn.notices += self.meter.handoff_notices(size, windowed=composer.windowed)
        self._pin, rendering = plan = await composer.compose(hint=hint)
        self.meter.planned(
            plan, composer.found, composer.dropped_tokens() if composer.windowed else 0
        )
        self._client.headers += (
            (b"x-dume-revision", b"%d" % self._composer.revision),
            (b"x-dume-prompt", rendering.encode()),
        )
        if self._composer.windowed:
            self._client.headers.append((b"x-dume-history", b"window"))

    def _upstream_body(self) -> bytes:
        prompt, dialect, pin = self._composer.prompt, self._route.dialect, self._pin
        changed = pin and (pin.insertions or pin.unbound or self._composer.windowed)
        if not changed and "entity_id" not in prompt.body.fields:
            return self._request.body
        fields = dialect.render(prompt, pin.insertions if pin else [])
        fields.pop("entity_id", None)
        if pin and (
            signed := [at for at, item in enumerate(prompt.items[: pin.bare]) if item.signed]
        ):
            dialect.drop_thinking(fields, signed)
        if pin and pin.unbound and dialect.unbind_thinking(fields, self._headers):
            self._client.headers.append((b"x-dume-thinking", b"drop_block"))
        return prompt.body.encoded(fields)

    async def _forward(self, body: bytes) -> None:
        target = self._route.target(self._request.query)
        pool = self._services.pool
        if self._pin and self._route.converses and (unsure := self._pins.in_flight(self._pin)):
            self._runtime.cache.put(unsure)
        response = await pool.send(self._upstream, "POST", target, self._headers, body)
        self.meter.answered(response.status_code)
        relay = Relay(self._upstream, response, self._client)
        if self._route.converses:
            await relay.tapped(self._route.dialect, self._settle)
        else:
            await relay.untouched()

    async def _echo(self, body: bytes) -> None:
        text = echo.transcript(self._route.dialect, body)
        if not self._route.converses:
            return await echo.send_echo_count(text, self._client)
        reply = echo.echo_reply(text)
        self.meter.answered(200)
        entries = self.meter.entries(reply)
        if not self._turn.prompt.chain:  # the upstream, which keeps the chain, saw none of this
            entries |= self._pin_entries(reply)
        self._runtime.cache.put(entries)
        self._leave_sequel(reply, None)
        self.meter.finish()
        return await echo.send_echo(self._route.dialect, self._turn.prompt, text, self._client)

    async def _settle(self, reply: Reply) -> None:
        cache, text = self._runtime.cache, reply.text
        relayed = ReturnedReplies(cache, self._turn.scope).entries(text)
        if relayed and self._request.named_entity() is None:
            # A request for a title lacks the folder or the tag that named this entity.
            grant = self._request.grant
            fallback = grant.entity(None, self._runtime.settings.default_entity_id)
            relayed |= ReturnedReplies(cache, grant.tenant + fallback.id).entries(text)
        entries = self.meter.entries(reply)
        jotted = self._services.cache_writer.put(entries | self._pin_entries(reply) | relayed)
        self._services.learner.relayed(text, self._request.grant.tenant)
        marks = None
        if self._pin and self._assistant_writes and reply.clean:
            marks = await self._commit_reply(text, [each.text for each in self._pin.insertions])
        await jotted
        self._leave_sequel(reply, marks)
        self.meter.finish()

    def _leave_sequel(self, reply: Reply, reply_marks: list[bytes] | None) -> None:
        """`reply_marks` is None if the reply had no directives."""
        outcomes = self.meter.assistant_outcomes
        unsaved = [each for each in outcomes if not each.committed]
        marks = list(reply_marks or ()) if any(each.fate == "held" for each in unsaved) else []
        judge_proposes = self._runtime.settings.assistant_writes == "propose"
        if judge_proposes or any(each.fate == "held" for each in self._turn.outcomes):
            marks.append(self._turn_mark())
        told = None if reply_marks is None else unsaved
        if entries := self._sequel.entries(reply, told, marks):
            self._runtime.cache.put(entries)

    def _pin_entries(self, reply: Reply) -> dict[bytes, bytes]:
        if self._pin is None or self._upstream.prompt == "live" or self.meter.outdated:
            return {}
        return self._pins.entries(self._pin, reply)

    async def _commit_reply(self, text: str, added: list[str]) -> list[bytes] | None:
        """Returns the marks of its directives, if it has any."""
        turn = self._turn
        try:
            directives = own_directives(text, self._services.learner.answered(turn), added)
        except TooLargeError as error:
            log.warning("A reply's directives were not saved: %s", error.message)
            self.meter.assistant_outcomes = [Outcome("directives", "refused", error.message)]
            return []
        if not directives:
            return None
        words = newest_words(turn.prompt)
        marks = {each: mark_of(words, each) for each in directives}
        author = Author.through("assistant", self._request.grant)
        place = Place(mark_of=marks.__getitem__)
        dictation = Dictation(
            directives, turn.entity, author, place, self._once, self._composer.revision
        )
        self.meter.assistant_outcomes = await self._services.scribe.commit(dictation)
        return list(marks.values())
