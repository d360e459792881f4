"""OpenAI's chat completions, against the `openai` package."""

import unittest

import openai

import differences
from cases import HEADERS, KEY, PICTURES, SCHEMAS, STOP, TASK, WRAPPED_CHOICE, Case, model_of
from comparison import Comparison, Reading, encoded, event_stream, pieces
from toolbox import CALLS, FUNCTIONS, REMARK, answer

ARGUMENTS = {
    "plain": {},
    "conversation": {},
    "sampling": {
        "temperature": 0.2,
        "top_p": 0.9,
        "max_completion_tokens": 64,
        "stop": STOP,
        "seed": 7,
    },
    "zeros": {"temperature": 0, "seed": 0},
    "think_true": {"reasoning_effort": "medium"},
    "think_false": {"reasoning_effort": "none"},
    **{f"think_{level}": {"reasoning_effort": level} for level in ("low", "medium", "high")},
    **{name: {"response_format": model_of(schema)} for name, (schema, _) in SCHEMAS.items()},
    "choices": {"response_format": model_of(WRAPPED_CHOICE)},
    "confidence": {"logprobs": True},
    "confidence_choices": {
        "response_format": model_of(WRAPPED_CHOICE),
        "logprobs": True,
        "top_logprobs": 20,
    },
    "headers": {"extra_headers": HEADERS},
    "context_size": {},
    **{name: {} for name in PICTURES},
}

OWN_CASES = {
    "options": (
        Case({"Temperature": 0.2}, {"Options": {"temperature": 1, "presence_penalty": 0.5}}),
        {"temperature": 0.2, "presence_penalty": 0.5},
    ),
    "options_remove_a_field": (
        Case(entry={"Options": {"stream_options": None}}),
        {"stream_options": openai.omit},
    ),
    "options_choose_the_new_cap": (
        Case({"MaxTokens": 64}, {"Options": {"max_completion_tokens": 4096}}),
        {"max_completion_tokens": 64},
    ),
}


def with_pictures(text, pictures):
    parts = [
        {"type": "image_url", "image_url": {"url": picture.data_url()}} for picture in pictures
    ]
    return {"content": [*parts, {"type": "text", "text": text}]}


def reading(reply):
    usage = reply.usage
    return Reading(reply.choices[0].message.content, usage.prompt_tokens, usage.completion_tokens)


class OpenAI(Comparison, unittest.TestCase):
    api, model, base_path = "OpenAI", "gpt-5.4", "/v1"
    arguments, own_cases, differences = ARGUMENTS, OWN_CASES, differences.OPENAI

    def stream(self, text, calls=()):
        def choice(delta, finish=None):
            return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        def call_deltas(index, call):
            function = {"name": call.name, "arguments": ""}
            yield {"index": index, "id": call.id, "type": "function", "function": function}
            for piece in pieces(call.written()):
                yield {"index": index, "function": {"arguments": piece}}

        deltas = [delta for pair in enumerate(calls) for delta in call_deltas(*pair)]
        usage = {
            "prompt_tokens": 23,
            "completion_tokens": 11,
            "total_tokens": 34,
            "completion_tokens_details": {"reasoning_tokens": 4},
        }
        chunks = [
            choice({"role": "assistant", "content": "", "refusal": None}),
            *(choice({"content": piece}) for piece in pieces(text)),
            *(choice({"tool_calls": [delta]}) for delta in deltas),
            choice({}, "tool_calls" if calls else "stop"),
            {"choices": [], "usage": usage},
        ]
        head = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": self.model}
        events = [encoded({**head, "usage": None, **chunk}) for chunk in chunks]
        return event_stream([f"data: {event}\n\n" for event in [*events, "[DONE]"]])

    def stream_with_calls(self):
        return self.stream(REMARK, CALLS)

    def ask(self, url, model, case, arguments):
        arguments = {"stream_options": {"include_usage": True}, **arguments}
        with (
            openai.OpenAI(base_url=url, api_key=KEY, max_retries=0) as client,
            client.chat.completions.stream(
                model=model, messages=case.messages(with_pictures), **arguments
            ) as stream,
        ):
            return reading(stream.get_final_completion())

    def use_tools(self, url):
        messages = [{"role": "user", "content": TASK}]
        arguments = {"reasoning_effort": "high", "stream_options": {"include_usage": True}}
        with openai.OpenAI(base_url=url, api_key=KEY, max_retries=0) as client:
            while True:
                with client.chat.completions.stream(
                    model=self.model, messages=messages, tools=FUNCTIONS, **arguments
                ) as stream:
                    reply = stream.get_final_completion()
                message = reply.choices[0].message
                if not message.tool_calls:
                    return reading(reply)
                messages.append(message)
                for call in message.tool_calls:
                    content = answer(call.function.name, call.function.arguments)
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
