"""Ollama's own protocol, against the `ollama` package."""

import unittest

import ollama

import differences
from cases import CHOICE, COMMON, HEADERS, KEY, PICTURES, SCHEMAS, STOP, TASK, TEXT, Case, record
from comparison import THOUGHT, Comparison, Reading, differing, encoded, pieces
from recorder import Stream
from toolbox import CALLS, FUNCTIONS, REMARK, answer

ARGUMENTS = {
    "plain": {},
    "conversation": {},
    "sampling": {
        "options": ollama.Options(temperature=0.2, top_p=0.9, num_predict=64, stop=STOP, seed=7)
    },
    "zeros": {"options": ollama.Options(temperature=0, seed=0)},
    "think_true": {"think": True},
    "think_false": {"think": False},
    **{f"think_{level}": {"think": level} for level in ("low", "medium", "high")},
    **{name: {"format": schema} for name, (schema, _) in SCHEMAS.items()},
    "choices": {"format": CHOICE},
    "confidence": {"logprobs": True},
    "confidence_choices": {"format": CHOICE, "logprobs": True, "top_logprobs": 20},
    "headers": {"headers": HEADERS},
    "context_size": {"options": ollama.Options(num_ctx=8192)},
    **{name: {} for name in PICTURES},
}

SCHEMA, REPLY = SCHEMAS["schema"]
OWN_CASES = {
    "options": (
        Case(
            {"Temperature": 0.2},
            {"Options": {"keep_alive": "1h", "options": {"temperature": 1, "top_k": 20}}},
        ),
        {"keep_alive": "1h", "options": ollama.Options(temperature=0.2, top_k=20)},
    ),
    "schema_replaces_that_of_options": (
        Case({"Schema": SCHEMA}, {"Options": {"format": record(other=CHOICE)}}, REPLY),
        {"format": SCHEMA},
    ),
}


def with_pictures(text, pictures):
    """The SDK reads and encodes a path itself."""
    return {"content": text, "images": [picture.path for picture in pictures]}


def reading(lines):
    text = "".join(line.message.content for line in lines)
    return Reading(text, lines[-1].prompt_eval_count, lines[-1].eval_count)


class Ollama(Comparison, unittest.TestCase):
    api, model = "Ollama", "qwen3:8b"
    arguments, own_cases, differences = ARGUMENTS, OWN_CASES, differences.OLLAMA

    def setUp(self):
        description = {"model_info": {}, "capabilities": ["completion", "vision"]}
        self.recorder.lookup_replies = {
            "/api/show": Stream("application/json", [encoded(description)])
        }

    def stream(self, text, calls=()):
        def line(message, **rest):
            head = {"model": self.model, "created_at": "2026-01-02T03:04:05Z", "done": False}
            return encoded({**head, "message": {"role": "assistant", **message}, **rest}) + "\n"

        def call_line(index, call):
            function = {"index": index, "name": call.name, "arguments": call.arguments}
            return line({"content": "", "tool_calls": [{"id": call.id, "function": function}]})

        counts = {"prompt_eval_count": 23, "eval_count": 11}
        lines = [
            *(line({"content": "", "thinking": piece}) for piece in pieces(THOUGHT)),
            *(line({"content": piece}) for piece in pieces(text)),
            *(call_line(*pair) for pair in enumerate(calls)),
            line({"content": ""}, done=True, done_reason="stop", **counts),
        ]
        return Stream("application/x-ndjson", lines)

    def stream_with_calls(self):
        return self.stream(REMARK, CALLS)

    def ask(self, url, model, case, arguments):
        arguments = dict(arguments)
        headers = {"Authorization": f"Bearer {KEY}", **arguments.pop("headers", {})}
        with ollama.Client(host=url, headers=headers) as client:
            messages = case.messages(with_pictures)
            return reading(list(client.chat(model, messages, stream=True, **arguments)))

    def use_tools(self, url):
        messages = [{"role": "user", "content": TASK}]
        arguments = {"tools": FUNCTIONS, "think": "high", "stream": True}
        with ollama.Client(host=url, headers={"Authorization": f"Bearer {KEY}"}) as client:
            while True:
                lines = list(client.chat(self.model, messages, **arguments))
                calls = [call for line in lines for call in line.message.tool_calls or []]
                if not calls:
                    return reading(lines)
                thinking = "".join(line.message.thinking or "" for line in lines)
                said = {"thinking": thinking, "content": reading(lines).text, "tool_calls": calls}
                messages.append({"role": "assistant", **said})
                for call in calls:
                    name = call.function.name
                    content = answer(name, call.function.arguments)
                    messages.append({"role": "tool", "tool_name": name, "content": content})

    def test_whether_the_model_can_see_is_asked_as_the_sdk_would(self):
        self.recorder.expect(self.stream(TEXT))
        with ollama.Client(host=self.url, headers={"Authorization": f"Bearer {KEY}"}) as client:
            self.assertIn("vision", client.show(self.model).capabilities)
        (sdk,) = self.recorder.lookups
        self.through_swarm(COMMON["png"], self.stream(TEXT))
        (ours,) = self.recorder.lookups
        self.assertEqual(list(differing(sdk, ours)), [differences.accept("application/json")[:3]])

    def test_nothing_is_asked_about_the_model_without_a_picture(self):
        self.through_swarm(COMMON["plain"], self.stream(TEXT))
        self.assertEqual(self.recorder.lookups, [])
