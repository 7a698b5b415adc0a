"""One chat request, from its body to the end of its reply."""

import asyncio
import logging
import time
from functools import partial

from dume.access.incoming import Incoming
from dume.core.errors import DumeError, TooLargeError
from dume.gateway import echo
from dume.gateway.composer import Composer, sized
from dume.gateway.downstream import Downstream
from dume.gateway.metering import Meter, count_refusal
from dume.gateway.outcomes import header_text, receipt_headers
from dume.gateway.plan import Pin
from dume.gateway.relay import Relay
from dume.gateway.returned import ReturnedReplies
from dume.gateway.routes import Route
from dume.gateway.services import Services
from dume.gateway.speech import own_directives
from dume.gateway.turn import Turn, read_turn
from dume.kinds.cabinet.pages import mirror_cabinet
from dume.store.mirror import Mirror
from dume.wire.reply import Reply

log = logging.getLogger(__name__)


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
        self.meter = Meter(runtime, route, turn, self._upstream.context_tokens, began)

    async def run(self) -> None:
        turn = self._turn
        if turn.directives and self._route.converses:
            by = self._request.grant.actor("human")
            scribe = self._services.scribe
            turn.outcomes += await scribe.commit(turn.directives, turn.entity, by, self._once)
            if any(each.committed and each.subject == "rule" for each in turn.outcomes):
                await asyncio.to_thread(self._mirror_cabinet)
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

    def _mirror_cabinet(self) -> None:
        grant, entity = self._request.grant, self._turn.entity
        assets = Mirror(self._runtime.settings.home, grant.tenant_name, entity)
        mirror_cabinet(assets, self._runtime.store, grant.tenant, entity)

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
            self._runtime.scratch.put(unsure)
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
        self._runtime.scratch.put(entries)
        self.meter.finish()
        return await echo.send_echo(self._route.dialect, self._turn.prompt, text, self._client)

    async def _settle(self, reply: Reply) -> None:
        scratch, text = self._runtime.scratch, reply.text
        relayed = ReturnedReplies(scratch, self._turn.scope).entries(text)
        if relayed and self._request.named_entity() is None:
            # A request for a title lacks the folder or the tag that named this entity.
            grant = self._request.grant
            fallback = grant.entity(None, self._runtime.settings.default_entity_id)
            relayed |= ReturnedReplies(scratch, grant.tenant + fallback.id).entries(text)
        jotted = self._services.jotter.put(
            self._pin_entries(reply) | relayed | self.meter.entries(reply)
        )
        self._services.learner.relayed(text, self._request.grant.tenant)
        if self._pin and self._assistant_writes and reply.clean:
            await self._commit_reply(text, [each.text for each in self._pin.insertions])
        await jotted
        self.meter.finish()

    def _pin_entries(self, reply: Reply) -> dict[bytes, bytes]:
        if self._pin is None or self._upstream.prompt == "live":
            return {}
        return self._pins.entries(self._pin, reply)

    async def _commit_reply(self, text: str, added: list[str]) -> None:
        try:
            directives = own_directives(text, self._services.learner.answered(self._turn), added)
        except TooLargeError as error:
            log.warning("A reply's directives were not saved: %s", error.message)
            return
        if directives:
            by = self._request.grant.actor("assistant")
            self.meter.assistant_outcomes = await self._services.scribe.commit(
                directives, self._turn.entity, by, self._once
            )
