"""The `ollama` package, and the `ollama` command that SWARM_TEST_OLLAMA names."""

import os
import shutil

import ollama

from chatting import Chatting, Reading
from host import REFUSAL
from served import ANSWER, BRAINS, PATIENCE, TASK, TOKENS, Served
from showing import JPEG, PNG, as_the_host_gets_it

NAMES = [f"{name}:latest" for name in BRAINS]


def tokens(response):
    return response.prompt_eval_count, response.eval_count


class WithClient(Served):
    error = ollama.ResponseError

    def setUp(self):
        super().setUp()
        self.client = self.enterContext(ollama.Client(self.url, timeout=PATIENCE, trust_env=False))

    def showing(self, text, *pictures):
        return {"role": "user", "content": text, "images": [picture.path for picture in pictures]}


class Models(WithClient):
    def test_list(self):
        self.assertCountEqual([model.model for model in self.client.list().models], NAMES)

    def test_show(self):
        for name in ("writer", "writer:latest"):
            self.assertIn("completion", self.client.show(name).capabilities)

    def test_ps(self):
        self.assertLessEqual({model.model for model in self.client.ps().models}, set(NAMES))

    def test_loading_runs_nothing(self):
        self.assertTrue(self.client.chat("writer").done)
        self.assertTrue(self.client.generate("writer").done)
        self.assertEqual(self.statuses(), [])


class Plain(Chatting, WithClient):
    def ask(self, model, messages):
        response = self.client.chat(model, messages)
        self.assertEqual((response.done, response.message.role), (True, "assistant"))
        return Reading(response.message.content, tokens(response))

    def test_generate(self):
        response = self.client.generate("writer:latest", TASK)
        self.assertEqual((response.response, tokens(response)), (ANSWER, TOKENS))

    def test_generate_with_a_picture(self):
        response = self.client.generate("writer", TASK, images=[JPEG.path.read_bytes()])
        self.assertEqual(response.response, ANSWER)
        self.assertEqual(self.host.calls[0], [as_the_host_gets_it(f"Draft: {TASK}", JPEG)])


class Streamed(Chatting, WithClient):
    def ask(self, model, messages):
        lines = list(self.client.chat(model, messages, stream=True))
        self.assertEqual([line for line in lines if line.done], lines[-1:])
        return Reading("".join(line.message.content or "" for line in lines), tokens(lines[-1]))

    def test_generate(self):
        lines = list(self.client.generate("writer:latest", TASK, stream=True))
        text = "".join(line.response or "" for line in lines)
        self.assertEqual((text, tokens(lines[-1])), (ANSWER, TOKENS))


class Command(Served):
    def setUp(self):
        self.ollama = os.environ.get("SWARM_TEST_OLLAMA")
        self.assertTrue(self.ollama, 'set SWARM_TEST_OLLAMA: eval "$(.ci/peers env)"')
        super().setUp()
        self.env["OLLAMA_HOST"] = self.url

    def test_list(self):
        _, *lines = self.output(self.ollama, "list").splitlines()
        self.assertCountEqual([line.split()[0] for line in lines], NAMES)

    def test_show(self):
        self.assertIn("completion", self.output(self.ollama, "show", "writer"))

    def test_run(self):
        self.assertEqual(self.output(self.ollama, "run", "writer", TASK).strip(), ANSWER)
        self.assertEqual(self.statuses(), ["done"])

    def test_run_with_a_picture(self):
        """The command sends a file that the prompt names only to a model that says it can see."""
        shutil.copy(PNG.path, self.folder / "picture.png")
        printed = self.output(self.ollama, "run", "writer", f"{TASK} ./picture.png")
        self.assertEqual(printed.strip(), ANSWER)
        self.assertEqual(self.host.calls[0], [as_the_host_gets_it(f"Draft: {TASK}", PNG)])

    def test_failed_brain(self):
        done = self.execute(self.ollama, "run", "failing", TASK)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(REFUSAL, done.stderr)
        self.assertEqual(self.statuses(), ["failed"])
