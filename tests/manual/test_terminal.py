"""What the manual says of a terminal: a checkpoint asks on the spot, and a chat prompts."""

import json
import os
import pty
import select
import subprocess
import unittest

from desk import BINARY, PATIENCE, Desk, Ollama

BRAIN = "Layers: [{Prompt: '%%TASK%%', NeuronModels: ollama/m, Checkpoint: Fit to send}]"
QUESTION = "[l]ater? "
CTRL_C = "\x03"


class Terminal:
    """`swarm` with a terminal for its input and its messages, and a pipe for its results."""

    def __init__(self, desk, *words):
        self.keyboard, inner = pty.openpty()
        options = {**desk.options(), "stdin": inner, "stderr": inner, "stdout": subprocess.PIPE}
        # A session's leader adopts the first terminal that it opens.
        self.process = subprocess.Popen(
            [BINARY, *words],
            start_new_session=True,
            preexec_fn=lambda: os.close(os.open(os.ttyname(0), os.O_RDWR)),
            **options,
        )
        os.close(inner)
        self.unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        os.close(self.keyboard)

    def answer(self, prompt, keys):
        """Types once the prompt is shown, and returns all that was shown up to then."""
        while prompt.encode() not in self.unread:
            if not select.select([self.keyboard], [], [], PATIENCE)[0]:
                raise AssertionError(f"no {prompt!r} after {self.unread!r}")
            self.unread += os.read(self.keyboard, 4096)
        shown, _, self.unread = self.unread.partition(prompt.encode())
        os.write(self.keyboard, keys.encode())
        return shown.decode(errors="replace")

    def end(self):
        results, _ = self.process.communicate(timeout=PATIENCE)
        return self.process.returncode, results


class AtATerminal(unittest.TestCase):
    def setUp(self):
        self.host = self.enterContext(Ollama(lambda _: f"draft {len(self.host.prompts)}"))
        self.desk = self.enterContext(
            Desk({"b.yaml": BRAIN}, {"OLLAMA_HOST": self.host.address, "TERM": "xterm"})
        )

    def start(self, *words):
        return self.enterContext(Terminal(self.desk, *words))

    def test_a_retry_takes_feedback_and_asks_again(self):
        terminal = self.start("run", "b.yaml", "x")
        self.assertRegex(terminal.answer(QUESTION, "r\r"), r"(?s)Fit to send.*draft 1")
        terminal.answer("feedback: ", "Shorter\r")
        terminal.answer("draft 2", "")
        terminal.answer(QUESTION, "a\r")
        self.assertEqual(terminal.end(), (0, "draft 2\n"))
        self.assertIn("Shorter", self.host.prompts[1])

    def test_an_edit_starts_from_the_result(self):
        terminal = self.start("run", "b.yaml", "x")
        terminal.answer(QUESTION, "e\r")
        terminal.answer("result: draft 1", ", amended\r")
        self.assertEqual(terminal.end(), (0, "draft 1, amended\n"))

    def test_a_rejection_drops_the_task(self):
        terminal = self.start("run", "b.yaml", "x", "--json")
        terminal.answer(QUESTION, "j\r")
        code, record = terminal.end()
        self.assertEqual((code, json.loads(record)["results"]), (0, []))

    def test_a_question_that_is_put_off_or_interrupted_loses_no_work(self):
        for number, (keys, code) in enumerate([("l\r", 3), (CTRL_C, 130)], start=1):
            terminal = self.start("run", "b.yaml", "x")
            terminal.answer(QUESTION, keys)
            self.assertEqual(terminal.end(), (code, ""))
            self.assertEqual(
                self.desk.swarm("resume", "last", "--approve").stdout, f"draft {number}\n"
            )
        self.assertEqual(len(self.host.prompts), 2)

    def test_a_chat_asks_its_checkpoint_between_two_prompts(self):
        terminal = self.start("chat", "b.yaml")
        terminal.answer("> ", "hello\r")
        terminal.answer(QUESTION, "a\r")
        terminal.answer("> ", "/bye\r")
        code, results = terminal.end()
        self.assertEqual((code, results.strip()), (0, "draft 1"))
