"""Sends one case through an SDK and through `swarm run`, and compares what the recorder saw."""

import json
import os
from typing import NamedTuple
from unittest import mock

import swarm
import toolbox
from cases import COMMON, KEY, TASK, TEXT, Case
from differences import ABSENT, TOOL_LOOP
from recorder import Recorder, Stream

THOUGHT = "Let me see."


class Reading(NamedTuple):
    """What a client made of a stream. Completion tokens include reasoning."""

    text: str
    prompt_tokens: int
    completion_tokens: int


# The counts that every provider's stream adds up to.
PROMPT_TOKENS, COMPLETION_TOKENS = 23, 11


def pieces(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def encoded(event):
    return json.dumps(event, ensure_ascii=False)


def event_stream(events):
    return Stream("text/event-stream", events)


def differing(sdk, ours, place=""):
    """Each (place, SDK's value, our value) at which two JSON values part."""
    if isinstance(sdk, dict) and isinstance(ours, dict):
        for key in sorted(sdk.keys() | ours.keys()):
            inner = f"{place}.{key}" if place else key
            yield from differing(sdk.get(key, ABSENT), ours.get(key, ABSENT), inner)
    elif isinstance(sdk, list) and isinstance(ours, list) and len(sdk) == len(ours):
        for index, pair in enumerate(zip(sdk, ours, strict=True)):
            yield from differing(*pair, f"{place}.{index}")
    # Python holds that False == 0, and JSON does not.
    elif sdk != ours or isinstance(sdk, bool) != isinstance(ours, bool):
        yield place, sdk, ours


class Comparison:
    """Gives a `TestCase` one test for each case.

    The class supplies `api`, `model` and `differences`; `arguments`, the SDK's arguments for each
    common case; `own_cases`, each a case with its arguments; `stream(text)`, the provider's reply;
    and `ask(url, model, case, arguments)`, which calls the SDK and returns a `Reading`.

    For the tool loop it supplies `stream_with_calls()`, the first reply, and `use_tools(url)`,
    which builds each request from the SDK's own parsed reply and returns the last `Reading`.
    """

    base_path = ""
    # What the entry's `BaseURL` has beyond the SDK's.
    entry_path = ""

    def __init_subclass__(cls):
        super().__init_subclass__()
        cases = {name: (case, cls.arguments[name]) for name, case in COMMON.items()}
        cases |= cls.own_cases
        assert "options" in cases, "each provider is compared on `Options` of its own"
        for row in cls.differences:
            assert row.reason and {*row.cases, *row.but} <= {*cases, *TOOL_LOOP}, (
                f"a bad row: {row}"
            )
        for name, pair in cases.items():
            setattr(cls, f"test_{name}", lambda self, n=name, p=pair: self.compare(n, *p))

    @classmethod
    def setUpClass(cls):
        # The SDKs would take real keys, addresses and proxies from the environment.
        cls.enterClassContext(mock.patch.dict(os.environ, clear=True))
        cls.recorder = Recorder()
        cls.addClassCleanup(cls.recorder.close)
        cls.url = cls.recorder.url + cls.base_path

    def through_sdk(self, case, arguments, stream):
        self.recorder.expect(stream)
        reading = self.ask(self.url, case.entry.get("Model", self.model), case, arguments)
        self.assertEqual(reading, (case.reply, PROMPT_TOKENS, COMPLETION_TOKENS), "the SDK's")
        (request,) = self.recorder.requests
        return request

    def through_swarm(self, case, *streams, **keys):
        """The last request. Each stream but the last must bring tool calls."""
        self.recorder.expect(*streams)
        url = self.url + self.entry_path
        entry = {"API": self.api, "Model": self.model, "BaseURL": url, "APIKey": KEY}
        layers = case.layers()
        files = [picture.path for picture in case.pictures]
        record = swarm.run({**entry, "Retries": 0, **case.entry}, layers, TASK, files, **keys)
        calls = len(layers) + len(streams) - 1
        self.assertEqual(len(self.recorder.requests), calls)
        self.assertEqual(record["results"], ["yes" if "Choices" in case.layer else case.reply])
        usage = record["usage"]
        self.assertEqual(
            (usage["prompt_tokens"], usage["completion_tokens"]),
            (PROMPT_TOKENS * calls, COMPLETION_TOKENS * calls),
            "swarm counts other tokens than the SDK",
        )
        return self.recorder.requests[-1]

    def compare(self, name, case, arguments):
        stream = self.stream(case.reply)
        sdk, ours = self.through_sdk(case, arguments, stream), self.through_swarm(case, stream)
        self.assert_alike(name, sdk, ours)

    def test_tool_loop(self):
        streams = self.stream_with_calls(), self.stream(TEXT)
        self.recorder.expect(*streams)
        reading = self.use_tools(self.url)
        self.assertEqual(reading, (TEXT, PROMPT_TOKENS, COMPLETION_TOKENS), "the SDK's")
        sdks = self.recorder.requests
        case = Case({"Tools": ["toolbox"], "Think": "high"})
        self.through_swarm(case, *streams, Tools={"toolbox": toolbox.SERVER})
        for name, sdk, ours in zip(TOOL_LOOP, sdks, self.recorder.requests, strict=True):
            with self.subTest(name):
                self.assert_alike(name, sdk, ours)

    def assert_alike(self, name, sdk, ours):
        found = list(differing(sdk, ours))
        listed = [row[:3] for row in self.differences if row.holds_in(name)]
        problems = [("not in differences.py", *row) for row in found if row not in listed]
        problems += [("listed but not found", *row) for row in listed if row not in found]
        if problems:
            self.fail("".join("\n{}: {}: SDK {!r}, swarm {!r}".format(*row) for row in problems))
