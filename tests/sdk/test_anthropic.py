"""Anthropic's Messages API, against the `anthropic` package."""

import unittest

import anthropic

import differences
import swarm
from cases import HEADERS, KEY, PERSONA, PICTURES, SCHEMAS, TASK, WRAPPED_CHOICE, Case
from comparison import THOUGHT, Comparison, Reading, encoded, event_stream, pieces
from toolbox import CALLS, REMARK, SERVER, TOOLS, answer

# The SDK has no default for the cap. This is ours.
CAP = 32_000
OLDER = {"Model": "claude-haiku-4-5-20251001"}


def constrained(schema):
    schema = anthropic.transform_schema(schema)
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def adaptive(effort=None):
    level = {"output_config": {"effort": effort}} if effort else {}
    return {"thinking": {"type": "adaptive"}, **level}


def budgeted(budget, cap):
    return {"thinking": {"type": "enabled", "budget_tokens": budget}, "max_tokens": cap}


ARGUMENTS = {
    "plain": {},
    "conversation": {"system": PERSONA},
    # The SDK has no argument for a temperature, a top-p or a seed.
    "sampling": {"max_tokens": 64, "stop_sequences": ["END"]},
    "zeros": {},
    "think_true": adaptive(),
    "think_false": {"thinking": {"type": "disabled"}},
    **{f"think_{level}": adaptive(level) for level in ("low", "medium", "high")},
    **{name: constrained(schema) for name, (schema, _) in SCHEMAS.items()},
    "choices": constrained(WRAPPED_CHOICE),
    # No log-probabilities are asked for, so the request is that of a layer without `Confidence`.
    "confidence": {},
    "confidence_choices": constrained(WRAPPED_CHOICE),
    "headers": {"extra_headers": HEADERS},
    "context_size": {},
    **{name: {} for name in PICTURES},
}

OPTIONS = {"max_tokens": 2000, "metadata": {"user_id": "u1"}}
LONG_PERSONA = " ".join([PERSONA] * 300)
CACHED = {"cache_control": {"type": "ephemeral"}}
OWN_CASES = {
    "long_persona": (
        Case({"Persona": LONG_PERSONA}),
        {"system": [{"type": "text", "text": LONG_PERSONA, **CACHED}]},
    ),
    "options_take_over_caching": (
        Case({"Persona": LONG_PERSONA}, {"Options": CACHED}),
        {"system": LONG_PERSONA, **CACHED},
    ),
    "options": (Case(entry={"Options": OPTIONS}), OPTIONS),
    "budget": (Case({"Think": True}, OLDER), budgeted(4096, CAP)),
    "budget_within_max_tokens": (
        Case({"Think": "high", "MaxTokens": 4000}, OLDER),
        budgeted(2000, 4000),
    ),
    "budget_within_the_cap_of_options": (
        Case({"Think": "high"}, {**OLDER, "Options": {"max_tokens": 4000}}),
        budgeted(2000, 4000),
    ),
}


def thinking_block(signature):
    """A block as it starts, and its deltas."""
    deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(THOUGHT)]
    deltas.append({"type": "signature_delta", "signature": signature})
    return {"type": "thinking", "thinking": "", "signature": ""}, deltas


def text_block(text):
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces(text)]
    return {"type": "text", "text": ""}, deltas


def tool_block(call):
    start = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
    written = ["", *pieces(call.written())]
    deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in written]
    return {**start, "caller": {"type": "direct"}}, deltas


def with_pictures(text, pictures):
    """The SDK reads and encodes a path itself."""
    sources = [
        {"type": "base64", "media_type": picture.media_type, "data": picture.path}
        for picture in pictures
    ]
    blocks = [{"type": "image", "source": source} for source in sources]
    return {"content": [*blocks, {"type": "text", "text": text}]}


def reading(reply):
    usage = reply.usage
    cached = usage.cache_read_input_tokens + usage.cache_creation_input_tokens
    text = "".join(block.text for block in reply.content if block.type == "text")
    return Reading(text, usage.input_tokens + cached, usage.output_tokens)


class Anthropic(Comparison, unittest.TestCase):
    api, model = "Anthropic", "claude-sonnet-4-6"
    arguments, own_cases, differences = ARGUMENTS, OWN_CASES, differences.ANTHROPIC

    def stream_of(self, blocks, stop_reason, **last_usage):
        def block(index, start, deltas):
            yield "content_block_start", {"index": index, "content_block": start}
            for delta in deltas:
                yield "content_block_delta", {"index": index, "delta": delta}
            yield "content_block_stop", {"index": index}
            yield "ping", {}

        cached = {"cache_read_input_tokens": 5, "cache_creation_input_tokens": 3}
        message = {"id": "m1", "type": "message", "role": "assistant", "model": self.model}
        message |= {"content": [], "usage": {"input_tokens": 15, "output_tokens": 1, **cached}}
        end = {"stop_reason": stop_reason, "stop_sequence": None}
        events = [
            ("message_start", {"message": message}),
            *(event for index, pair in enumerate(blocks) for event in block(index, *pair)),
            ("message_delta", {"delta": end, "usage": {"output_tokens": 11, **last_usage}}),
            ("message_stop", {}),
        ]
        return event_stream(
            [f"event: {kind}\ndata: {encoded({'type': kind, **rest})}\n\n" for kind, rest in events]
        )

    def stream(self, text, **last_usage):
        return self.stream_of([thinking_block("c2ln"), text_block(text)], "end_turn", **last_usage)

    def stream_with_calls(self):
        first, second = map(tool_block, CALLS)
        redacted = {"type": "redacted_thinking", "data": "aGlkZGVu"}, []
        blocks = [thinking_block("b25l"), text_block(REMARK), first]
        return self.stream_of([*blocks, thinking_block("dHdv"), redacted, second], "tool_use")

    def ask(self, url, model, case, arguments):
        messages = [turn for turn in case.messages(with_pictures) if turn["role"] != "system"]
        arguments = {"max_tokens": CAP, **arguments}
        with (
            anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0) as client,
            client.messages.stream(model=model, messages=messages, **arguments) as stream,
        ):
            return reading(stream.get_final_message())

    def use_tools(self, url):
        def declaration(name, description, parameters):
            return {"name": name, "description": description, "input_schema": parameters}

        def result(call):
            content = answer(call.name, call.input)
            return {"type": "tool_result", "tool_use_id": call.id, "content": content}

        messages = [{"role": "user", "content": TASK}]
        arguments = {"tools": [declaration(**tool) for tool in TOOLS], **adaptive("high")}
        with anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0) as client:
            while True:
                with client.messages.stream(
                    model=self.model, messages=messages, max_tokens=CAP, **arguments
                ) as stream:
                    reply = stream.get_final_message()
                calls = [block for block in reply.content if block.type == "tool_use"]
                if not calls:
                    return reading(reply)
                messages.append({"role": "assistant", "content": reply.content})
                messages.append({"role": "user", "content": [result(call) for call in calls]})

    def test_cached_tokens_outlive_a_later_count_without_them(self):
        case = Case()
        stream = self.stream(case.reply, input_tokens=15)
        self.through_sdk(case, {}, stream)
        self.through_swarm(case, stream)

    def test_a_cache_mark_leaves_the_blocks_before_signed_thinking_as_they_were(self):
        """The SDK's users only append to a conversation, and the signature depends on that."""

        def prompt_sizes(request):
            content = request["body"]["messages"][0]["content"]
            return [len(content)] if isinstance(content, str) else [len(b["text"]) for b in content]

        document = "A line that both prompts share.\n" * 200
        layers = [{"Name": name, "Prompt": document + name, "Tools": ["toolbox"]} for name in "ab"]
        self.recorder.expect(*[self.stream_with_calls(), self.stream("done")] * 2)
        entry = {"API": self.api, "Model": self.model, "BaseURL": self.url, "APIKey": KEY}
        swarm.run(entry, layers, TASK, Tools={"toolbox": SERVER})
        _, _, offered, answered = self.recorder.requests
        self.assertEqual(prompt_sizes(answered), prompt_sizes(offered))
