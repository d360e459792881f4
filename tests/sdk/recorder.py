"""A loopback server that keeps each request and answers it with a prepared stream."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

# These describe the connection or name the client library. Every other header is compared.
UNCOMPARED = (
    "accept-encoding",
    "connection",
    "content-length",
    "host",
    "user-agent",
    "x-goog-api-client",
    "x-stainless-",
)


class Stream(NamedTuple):
    content_type: str
    events: list[str]


class Recorder(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # By path. A request for one of these is kept in `lookups`, and uses up no stream.
        self.lookup_replies = {}
        self.expect(Stream("text/plain", []))
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def expect(self, *streams):
        """Forgets the requests so far, and answers the next with `streams`. The last repeats."""
        self.streams = itertools.chain(streams, itertools.repeat(streams[-1]))
        self.requests, self.lookups = [], []

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        target = urlsplit(self.path)
        names = {name.lower() for name in self.headers}
        lookup_reply = self.server.lookup_replies.get(target.path)
        (self.server.lookups if lookup_reply else self.server.requests).append(
            {
                "method": self.command,
                "path": target.path.split("/"),
                "query": parse_qs(target.query, keep_blank_values=True),
                "headers": {
                    name: ", ".join(self.headers.get_all(name))
                    for name in names
                    if not name.startswith(UNCOMPARED)
                },
                "body": json.loads(self.rfile.read(int(self.headers["content-length"]))),
            }
        )
        stream = lookup_reply or next(self.server.streams)
        self.send_response(200)
        self.send_header("content-type", stream.content_type)
        self.end_headers()
        for event in stream.events:
            self.wfile.write(event.encode())

    def log_message(self, *_):
        pass
