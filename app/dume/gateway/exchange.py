"""One chat request, from its body to the end of its reply."""

import time
from functools import partial

from msgspec.structs import replace

from dume.access.incoming import Incoming
from dume.access.room import Share
from dume.core.errors import DumeError
from dume.gateway import echo
from dume.gateway.capture import Recording
from dume.gateway.downstream import Downstream, Headers
from dume.gateway.fullness import Fullness
from dume.gateway.histories import read_request
from dume.gateway.kept_out import note_kept_out
from dume.gateway.metering import Meter, count_refusal
from dume.gateway.offloading import sized
from dume.gateway.outcomes import header_text, receipt_headers
from dume.gateway.preparing import Prepared, Preparer, choose_layout
from dume.gateway.private_summaries import PrivateSummaries
from dume.gateway.projects import keep_project
from dume.gateway.prompt.edits import Outgoing, apply_edits
from dume.gateway.prompt.replay import Replay
from dume.gateway.routes import Route
from dume.gateway.sequel import Sequel
from dume.gateway.services import Services
from dume.gateway.settling import Settler
from dume.gateway.sparing import Sparing
from dume.gateway.turn.read import Turn, located, turn_in
from dume.gateway.turn.speakers import Speakers
from dume.gateway.turn.wishes import wish_of
from dume.gateway.upstream.config import Upstream
from dume.gateway.upstream.relay import Relay
from dume.gateway.writing import CarriedOut, Writer
from dume.kinds.documents.freshness import working_in

_PART_BYTES = 48  # a decoded array or object takes as much memory as so many bytes of text


async def converse(
    services: Services, route: Route, request: Incoming, client: Downstream, share: Share
) -> None:
    runtime, began, sparing = services.runtime, time.perf_counter(), Sparing(client)
    stages = services.stages
    await stages.next(gathers=True)
    try:
        repeat = services.histories.repeat_in(route.dialect, request)
        request.known_bytes = repeat.size if repeat else 0
        reading = await sized(request, partial(read_request, route.dialect, request, repeat))
        share.count(reading.prompt.body.parts * _PART_BYTES)
        await stages.next()
        speakers = await sized(request, partial(Speakers, reading.prompt, request.headers))
        await stages.next()
        turn = await sized(request, partial(turn_in, request, route.dialect, speakers, runtime))
        await stages.next()
        upstream = await services.upstream_for(turn.prompt.model, request)
        if turn.has_memory:
            await runtime.records.pending.settled(turn.scope)
            turn = await sized(request, partial(_located, services, request, turn, sparing))
        layout = choose_layout(request, turn, upstream, runtime.settings)
    except DumeError as error:
        count_refusal(runtime, route, error.status, began)
        raise
    client.headers.append((b"x-dume-entity", header_text(turn.entity.name).encode()))
    sequel = Sequel(runtime.cache, turn)
    fullness = Fullness(runtime.cache, turn, sequel, upstream.known_context_tokens)
    replay = Replay(turn.scope, turn.prompt, layout.flavour(route.dialect, turn.layers))

    with Meter(runtime, route, turn, began) as meter:
        meter.context_tokens = upstream.known_context_tokens
        meter.conversation = sequel.conversation() if turn.prompt.chain else ""

        # Write what the request asks for.
        await stages.next()
        wish = await sized(request, partial(wish_of, turn)) if turn.voice or turn.said else None
        writer = Writer(services, request, turn, sequel, layout.audience)
        written = CarriedOut([])
        if turn.has_memory and route.converses:
            with sparing:
                await keep_project(runtime, request.grant, turn)
                written = await writer.carry_out(wish)
            handoff: tuple[str, ...] = ()
            if upstream.known_context_tokens:
                is_windowed = layout.window_budget > 0
                notices = partial(fullness.notices, len(request.body), is_windowed=is_windowed)
                handoff = await sized(request, notices)
            turn = replace(turn, notices=written.notices + handoff)
            meter.human = written.outcomes
            client.headers += receipt_headers(written.outcomes) if written.outcomes else ()

        if route.converses and request.memory_mode() in ("off", "read-only"):
            await sized(request, partial(note_kept_out, runtime.cache, turn))

        # Add the memory to the prompt.
        await stages.next()
        prepared = None
        if turn.has_memory:
            previous = None
            if not layout.live or turn.prompt.chain:
                previous = await sized(request, partial(replay.find, runtime.cache))
            preparer = Preparer(
                services, request, turn, layout, route.converses, wish, client, written.is_summed_up
            )
            with sparing, working_in(turn.identity.checkout):
                prepared = meter.prepared = await preparer.prepare(previous)
                client.headers += _prompt_headers(prepared)
                services.sweep_soon()
                if not turn.is_sealed:
                    services.histories.keep(
                        reading, request.grant, turn.layers, prepared.saved.forgot_at
                    )
        del reading, repeat  # or the history that it continues would last as long as the reply
        await stages.next()
        outgoing = await sized(request, partial(_outgoing, request, turn, prepared))
        if outgoing.unbinds_thinking:
            client.headers.append((b"x-dume-thinking", b"drop_block"))

        # Relay the reply, and settle it before the client has its end.
        with _recording(writer, prepared if route.converses else None) as recording:
            settler = Settler(
                writer,
                written,
                prepared,
                replay,
                fullness,
                meter,
                recording,
                len(outgoing.body),
                sparing,
            )
            meter.sending()
            if turn.prompt.model == echo.ECHO_MODEL:
                return await _echo(route, outgoing, settler, client)
            unsure = replay.in_flight(prepared.composed.edits) if prepared else {}
            if unsure and route.converses:
                runtime.cache.put(unsure)
            return await client.while_connected(
                _forward(route, upstream, outgoing, settler, client)
            )


def _located(services: Services, request: Incoming, turn: Turn, sparing: Sparing) -> Turn:
    runtime, tenant = services.runtime, request.grant.tenant
    with sparing, runtime.store.read(tenant) as snapshot:
        return PrivateSummaries(located(turn, snapshot), tenant).applied(runtime.cache)
    return replace(turn, has_memory=False)  # since it may be a private conversation's


def _recording(writer: Writer, prepared: Prepared | None) -> Recording:
    turn, capturer = writer.turn, writer.services.capturer
    may_store = turn.writable and not turn.speakers.is_subagent
    # A private conversation leaves only the marks by which its next turn is known to be private.
    if prepared and may_store and (prepared.saved.captures or turn.is_sealed):
        return Recording(capturer, writer.hearing, prepared.revision)
    return Recording(capturer, None, 0)


def _prompt_headers(prepared: Prepared) -> Headers:
    headers = [
        (b"x-dume-revision", b"%d" % prepared.revision),
        (b"x-dume-prompt", prepared.composed.rendering.encode()),
    ]
    if prepared.composed.window:
        headers.append((b"x-dume-history", b"window"))
    return headers


def _outgoing(request: Incoming, turn: Turn, prepared: Prepared | None) -> Outgoing:
    headers = {**request.headers, "content-type": "application/json"}
    if prepared and not prepared.composed.is_untouched:
        return apply_edits(turn.dialect, prepared.composed.prompt, prepared.composed.edits, headers)
    if "entity_id" in turn.prompt.body.fields:
        return apply_edits(turn.dialect, turn.prompt, None, headers)
    return Outgoing(request.body, headers)


async def _forward(
    route: Route, upstream: Upstream, outgoing: Outgoing, settler: Settler, client: Downstream
) -> None:
    pool = settler.writer.services.pool
    stages = settler.writer.services.stages
    target = route.target(settler.writer.request.query)
    await stages.next()
    response = await pool.send(upstream, "POST", target, outgoing.headers, outgoing.body)
    settler.meter.answered(response.status_code)
    settler.recording.status = response.status_code
    relay = Relay(upstream, response, client)
    if route.converses:
        asked_for_stream = settler.writer.turn.prompt.stream
        await relay.tapped(route.dialect, settler.settle, stages, asked_for_stream=asked_for_stream)
    else:
        await relay.untouched()


async def _echo(route: Route, outgoing: Outgoing, settler: Settler, client: Downstream) -> None:
    text = await sized(
        settler.writer.request, partial(echo.transcript, route.dialect, outgoing.body)
    )
    if not route.converses:
        return await echo.send_echo_count(text, client)
    settler.meter.answered(200)
    await settler.settle(echo.echo_reply(text), is_echo=True)
    return await echo.send_echo(route.dialect, settler.writer.turn.prompt, text, client)
