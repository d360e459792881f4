"""Anthropic's Messages API, against the `anthropic` package."""

import unittest

import anthropic

import differences
from cases import HEADERS, KEY, PERSONA, SCHEMAS, WRAPPED_CHOICE, Case
from comparison import THOUGHT, Comparison, Reading, encoded, event_stream, pieces

# The SDK has no default for the cap. Ours is this, plus room to think.
CAP = 8192
OLDER = {"Model": "claude-haiku-4-5-20251001"}


def constrained(schema):
    schema = anthropic.transform_schema(schema)
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def adaptive(room, effort=None):
    level = {"output_config": {"effort": effort}} if effort else {}
    return {"thinking": {"type": "adaptive"}, "max_tokens": CAP + room, **level}


def budgeted(budget, cap):
    return {"thinking": {"type": "enabled", "budget_tokens": budget}, "max_tokens": cap}


ARGUMENTS = {
    "plain": {},
    "conversation": {"system": PERSONA},
    # The SDK has no argument for a temperature, a top-p or a seed.
    "sampling": {"max_tokens": 64, "stop_sequences": ["END"]},
    "zeros": {},
    "think_true": adaptive(4096),
    "think_false": {"thinking": {"type": "disabled"}},
    "think_low": adaptive(1024, "low"),
    "think_medium": adaptive(4096, "medium"),
    "think_high": adaptive(16384, "high"),
    **{name: constrained(schema) for name, (schema, _) in SCHEMAS.items()},
    "choices": constrained(WRAPPED_CHOICE),
    "headers": {"extra_headers": HEADERS},
    "context_size": {},
}

OPTIONS = {"max_tokens": 2000, "metadata": {"user_id": "u1"}}
OWN_CASES = {
    "options": (Case(entry={"Options": OPTIONS}), OPTIONS),
    "budget": (Case({"Think": True}, OLDER), budgeted(4096, CAP + 4096)),
    "budget_within_max_tokens": (
        Case({"Think": "high", "MaxTokens": 4000}, OLDER),
        budgeted(2000, 4000),
    ),
    "budget_within_the_cap_of_options": (
        Case({"Think": "high"}, {**OLDER, "Options": {"max_tokens": 4000}}),
        budgeted(2000, 4000),
    ),
}


class Anthropic(Comparison, unittest.TestCase):
    api, model = "Anthropic", "claude-sonnet-4-6"
    arguments, own_cases, differences = ARGUMENTS, OWN_CASES, differences.ANTHROPIC

    def stream(self, text, **last_usage):
        def block(index, start, deltas):
            yield "content_block_start", {"index": index, "content_block": start}
            for delta in deltas:
                yield "content_block_delta", {"index": index, "delta": delta}
            yield "content_block_stop", {"index": index}

        cached = {"cache_read_input_tokens": 5, "cache_creation_input_tokens": 3}
        message = {"id": "m1", "type": "message", "role": "assistant", "model": self.model}
        message |= {"content": [], "usage": {"input_tokens": 15, "output_tokens": 1, **cached}}
        thoughts = [
            {"type": "thinking_delta", "thinking": THOUGHT},
            {"type": "signature_delta", "signature": "c2ln"},
        ]
        words = [{"type": "text_delta", "text": piece} for piece in pieces(text)]
        end = {"stop_reason": "end_turn", "stop_sequence": None}
        events = [
            ("message_start", {"message": message}),
            *block(0, {"type": "thinking", "thinking": "", "signature": ""}, thoughts),
            ("ping", {}),
            *block(1, {"type": "text", "text": ""}, words),
            ("message_delta", {"delta": end, "usage": {"output_tokens": 11, **last_usage}}),
            ("message_stop", {}),
        ]
        return event_stream(
            [f"event: {kind}\ndata: {encoded({'type': kind, **rest})}\n\n" for kind, rest in events]
        )

    def ask(self, url, model, case, arguments):
        messages = [{"role": role, "content": text} for role, text in case.turns()]
        arguments = {"max_tokens": CAP, **arguments}
        with (
            anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0) as client,
            client.messages.stream(model=model, messages=messages, **arguments) as stream,
        ):
            reply = stream.get_final_message()
        usage = reply.usage
        cached = usage.cache_read_input_tokens + usage.cache_creation_input_tokens
        text = "".join(block.text for block in reply.content if block.type == "text")
        return Reading(text, usage.input_tokens + cached, usage.output_tokens)

    def test_cached_tokens_outlive_a_later_count_without_them(self):
        case = Case()
        stream = self.stream(case.reply, input_tokens=15)
        self.through_sdk(case, {}, stream)
        self.through_swarm(case, stream)
