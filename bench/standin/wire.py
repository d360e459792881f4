"""HTTP responses in the form of OpenAI's chat completions."""

import json

_USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
_TEXT = "@text@"


def _object(kind: str, **fields: object) -> bytes:
    head = {"id": "chatcmpl-0", "object": kind, "created": 0, "model": "stand-in"}
    return json.dumps(head | fields).encode()


def _delta(finish_reason: str | None = None, **delta: str) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return _object("chat.completion.chunk", choices=[choice])


def _event(data: bytes) -> bytes:
    """One server-sent event, in an HTTP chunk of its own."""
    event = b"data: %b\n\n" % data
    return b"%x\r\n%b\r\n" % (len(event), event)


def _json_response(status: bytes, body: bytes) -> bytes:
    head = b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(body)) + body


def _fill(template: bytes, text: str) -> bytes:
    return template.replace(json.dumps(_TEXT).encode(), json.dumps(text).encode())


# All but the text is encoded once, so that the host is not what a benchmark measures.
_STREAM_START = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    + _event(_delta(role="assistant", content=""))
)
_CONTENT = _delta(content=_TEXT)
_FINISH = _event(_delta(finish_reason="stop"))
_USAGE_CHUNK = _object(
    "chat.completion.chunk",
    choices=[],
    usage={"prompt_tokens": 10, "completion_tokens": "@tokens@", "total_tokens": "@total@"},
)
_STREAM_END = _event(b"[DONE]") + b"0\r\n\r\n"
_COMPLETION = _object(
    "chat.completion",
    choices=[
        {"index": 0, "message": {"role": "assistant", "content": _TEXT}, "finish_reason": "stop"}
    ],
    usage=_USAGE,
)


def streamed(text: str) -> bytes:
    """It counts a token for each word of the reply."""
    tokens = text.count(" ") + 1
    counted = _USAGE_CHUNK.replace(b'"@tokens@"', b"%d" % tokens)
    usage = _event(counted.replace(b'"@total@"', b"%d" % (10 + tokens)))
    return _STREAM_START + _event(_fill(_CONTENT, text)) + _FINISH + usage + _STREAM_END


def plain(text: str) -> bytes:
    return _json_response(b"200 OK", _fill(_COMPLETION, text))


def refusal(reason: str) -> bytes:
    error = {"message": reason, "type": "invalid_request_error"}
    return _json_response(b"400 Bad Request", json.dumps({"error": error}).encode())
