"""Mistral's chat completions, against the `mistralai` package."""

import unittest

from mistralai.client import Mistral as Client
from mistralai.extra import response_format_from_pydantic_model

import differences
from cases import HEADERS, KEY, SCHEMAS, STOP, WRAPPED_CHOICE, Case, model_of
from comparison import THOUGHT, Comparison, Reading, encoded, event_stream, pieces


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
    "headers": {"http_headers": HEADERS},
    "context_size": {},
}

OWN_CASES = {
    "options": (
        Case({"Temperature": 0.2}, {"Options": {"temperature": 1, "safe_prompt": True}}),
        {"temperature": 0.2, "safe_prompt": True},
    ),
}


class Mistral(Comparison, unittest.TestCase):
    api, model = "Mistral", "mistral-medium-latest"
    arguments, own_cases, differences = ARGUMENTS, OWN_CASES, differences.MISTRAL

    def stream(self, text):
        def choice(content, finish=None):
            delta = {"role": "assistant", "content": content}
            return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        first, *rest = pieces(text)
        usage = {"prompt_tokens": 23, "completion_tokens": 11, "total_tokens": 34}
        chunks = [
            choice([{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}]),
            choice([{"type": "text", "text": first}]),
            *(choice(piece) for piece in rest),
            {**choice("", "stop"), "usage": usage},
        ]
        events = [encoded({"id": "c1", "model": self.model, **chunk}) for chunk in chunks]
        return event_stream([f"data: {event}\n\n" for event in [*events, "[DONE]"]])

    def ask(self, url, model, case, arguments):
        with Client(server_url=url, api_key=KEY) as client:
            events = client.chat.stream(model=model, messages=case.messages(), **arguments)
            chunks = [event.data for event in events]
        text = ""
        for chunk in chunks:
            content = chunk.choices[0].delta.content
            if isinstance(content, list):
                content = "".join(part.text for part in content if part.type == "text")
            text += content
        usage = chunks[-1].usage
        return Reading(text, usage.prompt_tokens, usage.completion_tokens)
