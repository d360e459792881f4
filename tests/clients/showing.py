"""Pictures for a client to send, and a web server that must never be asked for one."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple


class Picture(NamedTuple):
    path: Path
    media_type: str

    def data_url(self):
        return f"data:{self.media_type};base64,{base64.b64encode(self.path.read_bytes()).decode()}"


PNG = Picture(Path(__file__).resolve().with_name("pictures") / "red_square.png", "image/png")
JPEG = Picture(PNG.path.with_name("blue_circle.jpg"), "image/jpeg")


def as_the_host_gets_it(text, *pictures):
    parts = [
        {"type": "image_url", "image_url": {"url": picture.data_url()}} for picture in pictures
    ]
    return "user", [*parts, {"type": "text", "text": text}]


class PictureSite(ThreadingHTTPServer):
    """Has PNG at `url`, and counts its connections."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/{PNG.path.name}"
        self.connections = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", PNG.media_type)
        self.end_headers()
        self.wfile.write(PNG.path.read_bytes())

    def log_message(self, *_):
        pass
