"""OpenAI's Responses API, against the `openai` package."""

import unittest

import openai

import differences
from cases import HEADERS, KEY, PICTURES, SCHEMAS, TASK, WRAPPED_CHOICE, Case, model_of
from comparison import THOUGHT, Comparison, Reading, encoded, event_stream, pieces
from toolbox import CALLS, REMARK, TOOLS, answer


def effort(level):
    return {"reasoning": {"effort": level}}


ARGUMENTS = {
    "plain": {},
    "conversation": {},
    # The API has no stop texts and no seed.
    "sampling": {"temperature": 0.2, "top_p": 0.9, "max_output_tokens": 64},
    "zeros": {"temperature": 0},
    "think_true": effort("medium"),
    "think_false": effort("none"),
    **{f"think_{level}": effort(level) for level in ("low", "medium", "high")},
    **{name: {"text_format": model_of(schema)} for name, (schema, _) in SCHEMAS.items()},
    "choices": {"text_format": model_of(WRAPPED_CHOICE)},
    # No log-probabilities are asked for, so the request is that of a layer without `Confidence`.
    "confidence": {},
    "confidence_choices": {"text_format": model_of(WRAPPED_CHOICE)},
    "headers": {"extra_headers": HEADERS},
    "context_size": {},
    **{name: {} for name in PICTURES},
}

FOR_CHAT = {
    "max_completion_tokens": 4096,
    "reasoning_effort": "high",
    "verbosity": "low",
    "response_format": {"type": "json_object"},
    "presence_penalty": 0.5,
}
OWN_CASES = {
    "options": (
        Case({"Think": "low"}, {"Options": {"reasoning": {"effort": "high", "summary": "auto"}}}),
        {"reasoning": {"effort": "low", "summary": "auto"}},
    ),
    "options_for_chat_completions": (
        Case({"Think": "low"}, {"Options": FOR_CHAT}),
        {
            **effort("low"),
            "max_output_tokens": 4096,
            "text": {"verbosity": "low", "format": {"type": "json_object"}},
        },
    ),
}


def reasoning(number):
    """An item as it starts, its deltas, and the item when it is done."""
    start = {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "gA"}
    summary = [{"type": "summary_text", "text": THOUGHT}]
    deltas = [("reasoning_summary_text.delta", {"summary_index": 0, "delta": THOUGHT})]
    return start, deltas, {**start, "summary": summary, "encrypted_content": f"gAAAA{number}"}


def message(text, phase):
    start = {"type": "message", "id": f"msg_{phase}", "role": "assistant", "phase": phase}
    start |= {"status": "in_progress", "content": []}
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    place = {"content_index": 0, "logprobs": []}
    deltas = [
        ("content_part.added", {"content_index": 0, "part": {**part, "text": ""}}),
        *(("output_text.delta", {**place, "delta": piece}) for piece in pieces(text)),
        ("output_text.done", {**place, "text": text}),
        ("content_part.done", {"content_index": 0, "part": part}),
    ]
    return start, deltas, {**start, "status": "completed", "content": [part]}


def function_call(call):
    start = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id, "name": call.name}
    start |= {"status": "in_progress", "arguments": ""}
    written = call.written()
    deltas = [
        *(("function_call_arguments.delta", {"delta": piece}) for piece in pieces(written)),
        ("function_call_arguments.done", {"name": call.name, "arguments": written}),
    ]
    return start, deltas, {**start, "status": "completed", "arguments": written}


def with_pictures(text, pictures):
    """The SDK's types require `detail`, and name `auto` as its default."""
    parts = [
        {"type": "input_image", "image_url": picture.data_url(), "detail": "auto"}
        for picture in pictures
    ]
    return {"content": [*parts, {"type": "input_text", "text": text}]}


def reading(reply):
    return Reading(reply.output_text, reply.usage.input_tokens, reply.usage.output_tokens)


class Responses(Comparison, unittest.TestCase):
    api, model, base_path, entry_path = "OpenAI", "gpt-5.4", "/v1", "/responses"
    arguments, own_cases, differences = ARGUMENTS, OWN_CASES, differences.RESPONSES

    def stream_of(self, *items):
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": self.model}
        response |= {"status": "in_progress", "error": None, "incomplete_details": None}
        events = [("created", {"response": {**response, "output": [], "usage": None}})]
        for index, (start, deltas, done) in enumerate(items):
            at = {"output_index": index}
            events.append(("output_item.added", {**at, "item": start}))
            events += [(kind, {**at, "item_id": start["id"], **rest}) for kind, rest in deltas]
            events.append(("output_item.done", {**at, "item": done}))
        usage = {
            "input_tokens": 23,
            "input_tokens_details": {"cached_tokens": 5, "cache_write_tokens": 3},
            "output_tokens": 11,
            "output_tokens_details": {"reasoning_tokens": 4},
            "total_tokens": 34,
        }
        response |= {"status": "completed", "output": [item[-1] for item in items], "usage": usage}
        events.append(("completed", {"response": response}))
        events = [
            {"type": f"response.{kind}", "sequence_number": number, **rest}
            for number, (kind, rest) in enumerate(events)
        ]
        return event_stream([f"event: {e['type']}\ndata: {encoded(e)}\n\n" for e in events])

    def stream(self, text):
        return self.stream_of(reasoning(0), message(text, "final_answer"))

    def stream_with_calls(self):
        remark = message(REMARK, "commentary")
        return self.stream_of(reasoning(1), remark, reasoning(2), *map(function_call, CALLS))

    def ask(self, url, model, case, arguments):
        with (
            openai.OpenAI(base_url=url, api_key=KEY, max_retries=0) as client,
            client.responses.stream(
                model=model, input=case.messages(with_pictures), **arguments
            ) as stream,
        ):
            return reading(stream.get_final_response())

    def use_tools(self, url):
        items = [{"role": "user", "content": TASK}]
        arguments = {
            "tools": [{"type": "function", **tool, "strict": False} for tool in TOOLS],
            "include": ["reasoning.encrypted_content"],
            **effort("high"),
        }
        with openai.OpenAI(base_url=url, api_key=KEY, max_retries=0) as client:
            while True:
                *_, end = client.responses.create(
                    model=self.model, input=items, stream=True, **arguments
                )
                calls = [item for item in end.response.output if item.type == "function_call"]
                if not calls:
                    return reading(end.response)
                items += end.response.output
                for call in calls:
                    output = {"call_id": call.call_id, "output": answer(call.name, call.arguments)}
                    items.append({"type": "function_call_output", **output})

    def test_an_address_without_a_version_gains_none(self):
        case = Case(entry={"BaseURL": f"{self.recorder.url}/responses"})
        stream = self.stream(case.reply)
        self.recorder.expect(stream)
        self.ask(self.recorder.url, self.model, case, {})
        (sdk,) = self.recorder.requests
        self.assertEqual(self.through_swarm(case, stream)["path"], sdk["path"])
