"""One replica: its connections, its slots and the queue in front of them."""

import asyncio
import json
import re
import time
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from standin import model, wire

_CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


class Call(NamedTuple):
    transport: asyncio.Transport
    response: bytes
    seconds: float


@dataclass
class Replica:
    free_slots: int
    slowdown: float
    seed: int | None
    delay: float
    tally: model.Tally
    queue: deque[Call] = field(default_factory=deque)

    def accept(self, transport: asyncio.Transport, messages: list[str], stream: bool) -> None:
        self.tally.first_request = min(self.tally.first_request, time.monotonic())
        text = model.reply(messages[-1])
        work = model.work(self.seed, self.delay, messages[-1])
        self.tally.fingerprints += model.fingerprint(messages)
        self.tally.calls += 1
        self.tally.work += work
        response = wire.streamed(text) if stream else wire.plain(text)
        self.queue.append(Call(transport, response, work * self.slowdown))
        self._fill_slots()

    def _fill_slots(self) -> None:
        while self.free_slots and self.queue:
            call = self.queue.popleft()
            if call.seconds:
                self.free_slots -= 1
                asyncio.get_running_loop().call_later(call.seconds, self._finish, call)
            else:
                self._send(call)

    def _finish(self, call: Call) -> None:
        self._send(call)
        self.free_slots += 1
        self._fill_slots()

    def _send(self, call: Call) -> None:
        call.transport.write(call.response)
        self.tally.last_reply = time.monotonic()


class Connection(asyncio.Protocol):
    """HTTP/1.1 with keep-alive. asyncio sets TCP_NODELAY on every connection that it accepts."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._buffer = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while True:
            head, blank_line, rest = self._buffer.partition(b"\r\n\r\n")
            header = _CONTENT_LENGTH.search(head)
            length = int(header[1]) if header else 0
            if not blank_line or len(rest) < length:
                return
            self._buffer = rest[length:]
            try:
                self._handle(head, rest[:length])
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                self._replica.tally.refused += 1
                self._transport.write(wire.refusal(f"the stand-in cannot answer: {error!r}"))
                self._transport.close()
                return

    def _handle(self, head: bytes, body: bytes) -> None:
        if not head.startswith(b"POST /v1/chat/completions "):
            raise ValueError("the only route is POST /v1/chat/completions")
        request = json.loads(body)
        messages = [message["content"] for message in request["messages"]]
        self._replica.accept(self._transport, messages, bool(request.get("stream")))
