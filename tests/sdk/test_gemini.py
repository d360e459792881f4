"""The Gemini API, against the `google-genai` package."""

import unittest

from google import genai

import differences
from cases import CHOICE, HEADERS, KEY, PERSONA, PICTURES, SCHEMAS, STOP, TASK, Case
from comparison import THOUGHT, Comparison, Reading, encoded, event_stream, pieces
from toolbox import CALLS, REMARK, TOOLS, answer

OLDER = {"Model": "gemini-2.5-flash"}


def constrained(schema):
    return {"response_mime_type": "application/json", "response_json_schema": schema}


def thinking(**config):
    return {"thinking_config": {"include_thoughts": True, **config}}


ARGUMENTS = {
    "plain": {},
    "conversation": {"system_instruction": PERSONA},
    "sampling": {
        "temperature": 0.2,
        "top_p": 0.9,
        "max_output_tokens": 64,
        "stop_sequences": STOP,
        "seed": 7,
    },
    "zeros": {"temperature": 0, "seed": 0},
    "think_true": thinking(),
    "think_false": {"thinking_config": {"thinking_level": "low"}},
    **{f"think_{level}": thinking(thinking_level=level) for level in ("low", "medium", "high")},
    **{name: constrained(schema) for name, (schema, _) in SCHEMAS.items()},
    "choices": constrained(CHOICE),
    "confidence": {"response_logprobs": True},
    "confidence_choices": {**constrained(CHOICE), "response_logprobs": True, "logprobs": 20},
    "headers": {"http_options": {"headers": HEADERS}},
    "context_size": {},
    **{name: {} for name in PICTURES},
}

SAFETY = [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_ONLY_HIGH"}]
OPTIONS = {"safetySettings": SAFETY, "generationConfig": {"temperature": 1, "topK": 20}}
OWN_CASES = {
    "options": (
        Case({"Temperature": 0.2}, {"Options": OPTIONS}),
        {"temperature": 0.2, "top_k": 20, "safety_settings": SAFETY},
    ),
    "budget_true": (Case({"Think": True}, OLDER), thinking(thinking_budget=-1)),
    "budget_false": (Case({"Think": False}, OLDER), {"thinking_config": {"thinking_budget": 0}}),
    "budget_low": (Case({"Think": "low"}, OLDER), thinking(thinking_budget=1024)),
    "prefixed_model": (Case(entry={"Model": "models/gemini-3.5-flash"}), {}),
    "tuned_model": (Case(entry={"Model": "tunedModels/mine"}), {}),
}


def picture_part(picture):
    data = picture.path.read_bytes()
    return genai.types.Part.from_bytes(data=data, mime_type=picture.media_type)


def reading(chunks):
    usage = chunks[-1].usage_metadata
    written = usage.candidates_token_count + usage.thoughts_token_count
    text = "".join(chunk.text or "" for chunk in chunks)
    return Reading(text, usage.prompt_token_count, written)


class Gemini(Comparison, unittest.TestCase):
    api, model = "Gemini", "gemini-3.5-flash"
    arguments, own_cases, differences = ARGUMENTS, OWN_CASES, differences.GEMINI

    def stream_of(self, parts):
        def chunk(part, usage, **rest):
            candidate = {"content": {"role": "model", "parts": [part]}, "index": 0, **rest}
            return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 23, **usage}}

        *first, last = parts
        usage = {"candidatesTokenCount": 7, "thoughtsTokenCount": 4, "totalTokenCount": 34}
        chunks = [
            chunk({"text": THOUGHT, "thought": True}, {"thoughtsTokenCount": 4}),
            *(chunk(part, {}) for part in first),
            chunk(last, usage, finishReason="STOP"),
        ]
        return event_stream([f"data: {encoded(chunk)}\r\n\r\n" for chunk in chunks])

    def stream(self, text):
        return self.stream_of({"text": piece} for piece in pieces(text))

    def stream_with_calls(self):
        first, second = (
            {"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}}
            for call in CALLS
        )
        # Of parallel calls, only the first is signed.
        words = [{"text": piece} for piece in pieces(REMARK)]
        return self.stream_of([*words, {**first, "thoughtSignature": "c2lnbmVk"}, second])

    def ask(self, url, model, case, arguments):
        contents = [
            {"role": "model" if role == "assistant" else role, "parts": [{"text": text}]}
            for role, text in case.turns()
        ]
        if case.pictures:
            contents = [*map(picture_part, case.pictures), TASK]
        config = {"automatic_function_calling": {"disable": True}, **arguments}
        with genai.Client(vertexai=False, api_key=KEY, http_options={"base_url": url}) as client:
            generate = client.models.generate_content_stream
            return reading(list(generate(model=model, contents=contents, config=config)))

    def use_tools(self, url):
        def declaration(name, description, parameters):
            return {"name": name, "description": description, "parameters_json_schema": parameters}

        def response(call):
            output = {"output": answer(call.name, call.args)}
            return {"function_response": {"id": call.id, "name": call.name, "response": output}}

        contents = [{"role": "user", "parts": [{"text": TASK}]}]
        config = {
            "automatic_function_calling": {"disable": True},
            "tools": [{"function_declarations": [declaration(**tool) for tool in TOOLS]}],
            **thinking(thinking_level="high"),
        }
        with genai.Client(vertexai=False, api_key=KEY, http_options={"base_url": url}) as client:
            generate = client.models.generate_content_stream
            while True:
                chunks = list(generate(model=self.model, contents=contents, config=config))
                calls = [call for chunk in chunks for call in chunk.function_calls or []]
                if not calls:
                    return reading(chunks)
                parts = [part for chunk in chunks for part in chunk.parts]
                contents.append({"role": "model", "parts": parts})
                contents.append({"role": "user", "parts": [response(call) for call in calls]})

    def test_a_base_url_may_choose_the_sdks_version(self):
        case = Case(entry={"BaseURL": f"{self.url}/v1"})
        stream = self.stream(case.reply)
        sdk, ours = self.through_sdk(case, {}, stream), self.through_swarm(case, stream)
        self.assertEqual(ours["path"], sdk["path"])
