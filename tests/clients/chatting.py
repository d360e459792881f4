"""What every chat client must be able to do."""

from typing import NamedTuple

from host import REFUSAL
from served import ANSWER, TASK, TOKENS

QUESTION = [{"role": "user", "content": TASK}]


class Reading(NamedTuple):
    text: str
    tokens: tuple[int, int]


class Chatting:
    """Mixed into a `Served`, which has `ask(model, messages)` and the `error` that it raises."""

    def test_answer_and_usage(self):
        self.assertEqual(self.ask("writer", QUESTION), (ANSWER, TOKENS))
        self.assertEqual(self.statuses(), ["done"])

    def test_earlier_turns_reach_the_first_layer_only(self):
        turns = [("user", "Hello"), ("assistant", "Good day")]
        earlier = [{"role": role, "content": content} for role, content in turns]
        self.assertEqual(self.ask("writer", earlier + QUESTION).text, ANSWER)
        first, second = self.host.calls
        self.assertEqual(first, [*turns, ("user", f"Draft: {TASK}")])
        self.assertEqual(len(second), 1)

    def test_failed_brain_raises_and_runs_once(self):
        with self.assertRaisesRegex(self.error, REFUSAL):
            self.ask("failing", QUESTION)
        self.assertEqual(self.statuses(), ["failed"])
        self.assertEqual(len(self.host.calls), 2)

    def test_unknown_model_is_not_found(self):
        with self.assertRaisesRegex(self.error, "nobody") as raised:
            self.ask("nobody", QUESTION)
        self.assertEqual(raised.exception.status_code, 404)
        self.assertEqual(self.statuses(), [])

    def test_checkpoint_gives_a_link(self):
        text = self.ask("gated", QUESTION).text
        [waiting] = self.get("/swarm/checkpoints").json()["checkpoints"]
        self.assertIn(f"{self.url}/#/runs/{waiting['run']}", text)
        self.assertEqual(self.statuses(), ["waiting"])
