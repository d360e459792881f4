"""Each YAML block in the manual passes `swarm check` or `swarm test`, which call no host."""

import json
import re
import unittest
from itertools import pairwise

from desk import Desk
from pages import all_blocks

BRAIN_KEYS = {
    "Brain",
    "Description",
    "Vars",
    "Limits",
    "Lua",
    "Knowledge",
    "Tools",
    "Mail",
    "Allow",
}
ONE_LAYER = "Layers: [{Prompt: Hello}]\n"

# What the examples of a page take for granted, as paths from the brain's folder.
FILES = {
    "docs/tutorial.md": {
        "layers/cost.yaml": "Prompt: Cost",
        "lua/add.lua": "function add() return '' end",
    },
    "docs/daily.md": {"tickets.csv": "text,label\nI paid twice,billing\n"},
    "docs/ollama-hosts.md": {"models.yaml": "- {API: Ollama, Model: worker}"},
    "docs/rag.md": {"lua/with_sources.lua": "function with_sources(result) return result end"},
    "docs/models.md": {"../careful/brain.yaml": ONE_LAYER},
    "docs/research.md": {
        "notes/a.md": "A note.",
        "tickets.csv": "text,team\nI paid twice,billing\n",
    },
}
VARIABLES = {
    "CHAT_HOOK": "https://chat.example.com/hook",
    "GATEWAY_KEY": "not-a-secret",
    "OPENAI_API_KEY": "not-a-secret",
    "MISTRAL_API_KEY": "not-a-secret",
    "SMTP_PASSWORD": "not-a-secret",
    "TRACKER_TOKEN": "not-a-secret",
}
# Blocks that are YAML for another program, by page and a text that they hold.
FOREIGN: list[tuple[str, str]] = []
# What a build says of an `API` that it was made without.
LEFT_OUT = {"Temporal": "--features temporal"}


def as_brain(text):
    """The files of a brain that uses all of `text`."""
    if re.search(r"(?m)^(?:- |  )(?:\{.*)?API:", text):
        # An entry is checked in full only if a layer uses it.
        models = re.findall(r"""\bModel: *["']?([^\s,"'}]+)""", text)
        layers = [{"NeuronModels": model} for model in models]
        return {"models.yaml": text, "brain.yaml": json.dumps({"Layers": layers})}
    keys = set(re.findall(r"(?m)^(\w+):", text))
    if "Layers" in keys:
        return {"brain.yaml": text}
    if keys and keys <= BRAIN_KEYS:
        return {"brain.yaml": text + ONE_LAYER}
    return {"brain.yaml": "Layers: [example]", "layers/example.yaml": text}


def check(text, beside):
    files = {f"brain/{name}": body for name, body in (beside | as_brain(text)).items()}
    with Desk(files, VARIABLES) as desk:
        (desk.home / "models.yaml").write_text("- {API: Ollama, Model: first}")
        return desk.swarm("check", "brain")


def is_a_test(block):
    return re.search(r"(?m)^Expect:", block.text) is not None


class Yaml(unittest.TestCase):
    def test_each_block_has_no_mistakes(self):
        examples = all_blocks("yaml", "yml")
        self.assertGreater(len(examples), 20)
        for block in examples:
            is_foreign = any(block.page == page and mark in block.text for page, mark in FOREIGN)
            if is_foreign or is_a_test(block):
                continue
            with self.subTest(str(block)):
                done = check(block.text, FILES.get(block.page, {}))
                if done.returncode != 0:
                    self.assert_only_left_out(block, done.stderr)

    def test_each_test_passes_on_the_brain_before_it(self):
        pairs = [pair for pair in pairwise(all_blocks("yaml", "yml")) if is_a_test(pair[1])]
        self.assertTrue(pairs)
        for brain, test in pairs:
            files = {"brain/brain.yaml": brain.text, "brain/tests/example.yaml": test.text}
            with self.subTest(str(test)), Desk(files) as desk:
                done = desk.swarm("test", "brain")
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def assert_only_left_out(self, block, report):
        hints = [hint for api, hint in LEFT_OUT.items() if f"API: {api}" in block.text]
        self.assertTrue(hints, report)
        for mistake in re.split(r"(?m)^(?=error)", report)[1:] or [report]:
            self.assertTrue(any(hint in mistake for hint in hints), report)

    def test_each_exception_is_still_needed(self):
        examples = all_blocks("yaml", "yml")
        for page, mark in [*FOREIGN, *((page, "") for page in FILES)]:
            self.assertTrue(any(b.page == page and mark in b.text for b in examples), (page, mark))

    def test_a_mistake_in_any_kind_of_block_is_found(self):
        for text in [
            "Layers: [{Promt: Hello}]\n",
            "Promt: Hello\n",
            "Limits: {Cals: 1}\n",
            "- {API: Ollama, Model: m, BaseURL: '${UNSET}'}\n",
            "- neither a brain nor models\n",
        ]:
            with self.subTest(text):
                self.assertEqual(check(text, {}).returncode, 2)
