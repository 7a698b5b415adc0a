"""Each request's look at the head, made on the event loop.

A thread or psycopg's asyncio layer would cost as much as the rest of a request, so this drives
libpq itself. Requests that arrive during one query share the next. It only ever says that the
replica is current; whatever else is the matter, the watch deals with it.
"""

import asyncio
import sys
from contextlib import suppress

import psycopg
from psycopg.pq import ExecStatus

from dume.store.postgres.link import Address, Connection
from dume.store.postgres.replica import Replica
from dume.store.postgres.tables import HEAD_COMMIT

_STATEMENT = b"head"
_BINARY = 1


class Probe:
    """Belongs to one event loop."""

    def __init__(self, address: Address, replica: Replica) -> None:
        self.loop = asyncio.get_running_loop()
        self._address, self._replica = address, replica
        self._connection: Connection | None = None
        self._connecting = sys.platform == "win32"  # whose loop cannot watch a socket
        self._waiting: list[asyncio.Future[bool]] = []
        self._asking: list[asyncio.Future[bool]] = []
        self._alarm: asyncio.TimerHandle | None = None
        self._own_commit, self._is_current = b"", False

    def is_current(self) -> asyncio.Future[bool]:
        answer = self.loop.create_future()
        if self._connection is None:
            self._connect()
            answer.set_result(False)
            return answer
        if not (self._waiting or self._asking):
            self.loop.call_soon(self._send)
        self._waiting.append(answer)
        return answer

    def close(self) -> None:
        self._connecting = True
        self._disconnect()

    def _connect(self) -> None:
        if not self._connecting:
            self._connecting = True
            self.loop.run_in_executor(None, self._prepared).add_done_callback(self._adopt)

    def _prepared(self) -> Connection | None:
        with suppress(psycopg.Error):
            connection = self._address.connect()
            try:
                connection.execute(b"PREPARE %s AS %s" % (_STATEMENT, HEAD_COMMIT))
            except psycopg.Error:
                connection.close()
                raise
            return connection
        return None

    def _adopt(self, connected: asyncio.Future[Connection | None]) -> None:
        self._connection, self._connecting = connected.result(), False
        if self._connection:
            self._socket = self._connection.fileno()
            self.loop.add_reader(self._socket, self._receive)

    def _send(self) -> None:
        if self._connection is None or self._asking or not self._waiting:
            return
        self._asking, self._waiting, self._is_current = self._waiting, [], False
        self._alarm = self.loop.call_later(self._address.timeout, self._disconnect)
        try:
            self._own_commit = self._replica.position.commit
            pgconn = self._connection.pgconn
            pgconn.send_query_prepared(_STATEMENT, None, result_format=_BINARY)
        except psycopg.Error:
            self._disconnect()

    def _receive(self) -> None:
        assert self._connection
        pgconn = self._connection.pgconn
        try:
            pgconn.consume_input()
            while self._asking and not pgconn.is_busy():
                if (result := pgconn.get_result()) is None:
                    self._answer(self._is_current)
                    return self._send()
                if result.status == ExecStatus.TUPLES_OK and result.ntuples:
                    commit = result.get_value(0, 0)
                    self._is_current = (
                        commit == self._own_commit or commit == self._replica.position.commit
                    )
        except psycopg.Error:
            self._disconnect()
        return None

    def _answer(self, is_current: bool) -> None:
        if self._alarm:
            self._alarm.cancel()
        asking, self._asking = self._asking, []
        for answer in asking:
            if not answer.done():
                answer.set_result(is_current)

    def _disconnect(self) -> None:
        if connection := self._connection:
            self._connection = None
            if not self.loop.is_closed():
                self.loop.remove_reader(self._socket)
            connection.close()
        self._asking, self._waiting = self._asking + self._waiting, []
        self._answer(False)
