"""Mistral's chat completions, against the `mistralai` package."""

import unittest

from mistralai.client import Mistral as Client
from mistralai.client.models import AssistantMessage, ImageURLChunk, TextChunk, ThinkChunk
from mistralai.extra import response_format_from_pydantic_model

import differences
from cases import HEADERS, KEY, PICTURES, SCHEMAS, STOP, TASK, WRAPPED_CHOICE, Case, model_of
from comparison import THOUGHT, Comparison, Reading, encoded, event_stream, pieces
from toolbox import CALLS, FUNCTIONS, REMARK, answer


def constrained(schema):
    return {"response_format": response_format_from_pydantic_model(model_of(schema))}


ARGUMENTS = {
    "plain": {},
    "conversation": {},
    "sampling": {
        "temperature": 0.2,
        "top_p": 0.9,
        "max_tokens": 64,
        "stop": STOP,
        "random_seed": 7,
    },
    "zeros": {"temperature": 0, "random_seed": 0},
    "think_true": {"reasoning_effort": "high"},
    "think_false": {"reasoning_effort": "none"},
    **{f"think_{level}": {"reasoning_effort": level} for level in ("low", "medium", "high")},
    **{name: constrained(schema) for name, (schema, _) in SCHEMAS.items()},
    "choices": constrained(WRAPPED_CHOICE),
    # No log-probabilities are asked for, so the request is that of a layer without `Confidence`.
    "confidence": {},
    "confidence_choices": constrained(WRAPPED_CHOICE),
    "headers": {"http_headers": HEADERS},
    "context_size": {},
    **{name: {} for name in PICTURES},
}

OWN_CASES = {
    "options": (
        Case({"Temperature": 0.2}, {"Options": {"temperature": 1, "safe_prompt": True}}),
        {"temperature": 0.2, "safe_prompt": True},
    ),
}


def parts(chunks):
    for chunk in chunks:
        content = chunk.choices[0].delta.content
        yield from [TextChunk(text=content)] if isinstance(content, str) else content


def with_pictures(text, pictures):
    chunks = [ImageURLChunk(image_url=picture.data_url()) for picture in pictures]
    return {"content": [*chunks, TextChunk(text=text)]}


def reading(chunks):
    text = "".join(part.text for part in parts(chunks) if part.type == "text")
    usage = chunks[-1].usage
    return Reading(text, usage.prompt_tokens, usage.completion_tokens)


class Mistral(Comparison, unittest.TestCase):
    api, model = "Mistral", "mistral-medium-latest"
    arguments, own_cases, differences = ARGUMENTS, OWN_CASES, differences.MISTRAL

    def stream(self, text, calls=()):
        def choice(content, finish=None, **rest):
            delta = {"role": "assistant", "content": content, **rest}
            return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        def whole(index, call):
            function = {"name": call.name, "arguments": call.written()}
            return {"id": call.id, "function": function, "index": index}

        made = [whole(*pair) for pair in enumerate(calls)]
        end = choice("", "tool_calls", tool_calls=made) if calls else choice("", "stop")
        first, *rest = pieces(text)
        usage = {"prompt_tokens": 23, "completion_tokens": 11, "total_tokens": 34}
        chunks = [
            choice([{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}]),
            choice([{"type": "text", "text": first}]),
            *(choice(piece) for piece in rest),
            {**end, "usage": usage},
        ]
        events = [encoded({"id": "c1", "model": self.model, **chunk}) for chunk in chunks]
        return event_stream([f"data: {event}\n\n" for event in [*events, "[DONE]"]])

    def stream_with_calls(self):
        return self.stream(REMARK, CALLS)

    def ask(self, url, model, case, arguments):
        with Client(server_url=url, api_key=KEY) as client:
            events = client.chat.stream(
                model=model, messages=case.messages(with_pictures), **arguments
            )
            return reading([event.data for event in events])

    def use_tools(self, url):
        messages = [{"role": "user", "content": TASK}]
        arguments = {"tools": FUNCTIONS, "reasoning_effort": "high"}
        with Client(server_url=url, api_key=KEY) as client:
            while True:
                events = client.chat.stream(model=self.model, messages=messages, **arguments)
                chunks = [event.data for event in events]
                calls = chunks[-1].choices[0].delta.tool_calls
                if not calls:
                    return reading(chunks)
                thoughts = [part for part in parts(chunks) if isinstance(part, ThinkChunk)]
                content = [*thoughts, TextChunk(text=reading(chunks).text)]
                messages.append(AssistantMessage(content=content, tool_calls=calls))
                for call in calls:
                    content = answer(call.function.name, call.function.arguments)
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
