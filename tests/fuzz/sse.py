"""However a stream is cut, the same bytes leave the tap and the same reply is read."""

import random
from itertools import pairwise

from dume.wire.chat import ChatCompletions
from dume.wire.messages import Messages
from dume.wire.responses import Responses
from dume.wire.sse import EventSplitter, format_event
from dume.wire.tap import Tap

DIALECTS = (ChatCompletions(), Messages(), Responses())
WORDS = ["\n\n", "\r\n", "\r", "data: ", "event: error", "[DONE]", "\ufeff", ": ping", "\\ud83d"]
WORDS += ['"error":1,', '"tool_calls":[{"id":"a"}],', '"signature":"s",', '"call_id":"c",']


def prepare(_folder):
    replies = [dialect.own_reply("m", "dume: set a=b") for dialect in DIALECTS]
    streams = [b"".join(d.own_events(reply)) for d, reply in zip(DIALECTS, replies, strict=True)]
    crlf = [stream.replace(b"\n", b"\r\n") for stream in streams]
    return [*streams, *crlf, *map(format_event, replies)], check


def check(data):
    chance = random.Random(data)
    cuts = sorted(chance.choices(range(len(data) + 1), k=chance.choice([1, 8, 64])))
    cuts = sorted(cuts + [at + 1 for at, byte in enumerate(data) if byte == 13][:: len(cuts)])
    chunks = [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]
    splitter = EventSplitter()
    events = [event for chunk in chunks for event in splitter.feed(chunk)]
    assert b"".join(events) + splitter.rest() == data
    for dialect in DIALECTS:
        (whole, reply), (pieced, again) = _relayed(dialect, [data]), _relayed(dialect, chunks)
        assert whole == pieced == data
        assert reply == again and reply.digest
        for pieces in (chunks, [*events, data[sum(map(len, events)) :]]):
            assert _relayed(dialect, pieces, chance) == (data, reply)
        assert dialect.read_reply(data.removeprefix(b"data: ")).digest


def _relayed(dialect, chunks, chance=None):
    """With `chance`, most chunks are first offered to pass unread."""
    tap, sent, unread = Tap(dialect), b"", iter(chunks)
    for chunk in unread:
        if chance and tap.relay_unread(chunk, lambda _: chance.random() < 0.8):
            sent += chunk
            continue
        sent += tap.feed(chunk)
        if tap.reply.closed:
            break
    else:
        tap.end()
    return sent + tap.held + b"".join(unread), tap.reply
