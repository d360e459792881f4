"""What every chat client must be able to do."""

from typing import NamedTuple

from host import REFUSAL
from served import ANSWER, TASK, TOKENS
from showing import JPEG, PNG, as_the_host_gets_it

QUESTION = [{"role": "user", "content": TASK}]


class Reading(NamedTuple):
    text: str
    tokens: tuple[int, int]


class Chatting:
    """Mixed into a `Served`, which has `ask(model, messages)` and the `error` that it raises.

    Its `showing(text, *pictures)` is the user's message with those pictures.
    """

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

    def test_pictures_reach_the_first_layer_only_intact_and_in_order(self):
        for pictures in [PNG], [JPEG], [JPEG, PNG]:
            with self.subTest([picture.path.name for picture in pictures]):
                self.host.calls.clear()
                reading = self.ask("writer", [self.showing(TASK, *pictures)])
                self.assertEqual(reading, (ANSWER, TOKENS))
                first, [(_, second_prompt)] = self.host.calls
                self.assertEqual(first, [as_the_host_gets_it(f"Draft: {TASK}", *pictures)])
                self.assertIsInstance(second_prompt, str)

    def test_a_picture_needs_no_words(self):
        self.ask("writer", [self.showing("", PNG)])
        self.assertEqual(self.host.calls[0], [as_the_host_gets_it("Draft: ", PNG)])

    def test_a_picture_in_an_earlier_turn_is_still_seen(self):
        earlier = [self.showing("Look", PNG), {"role": "assistant", "content": "I see"}]
        self.assertEqual(self.ask("writer", earlier + QUESTION).text, ANSWER)
        turns = [as_the_host_gets_it("Look", PNG), ("assistant", "I see")]
        self.assertEqual(self.host.calls[0], [*turns, ("user", f"Draft: {TASK}")])

    def test_each_picture_stays_in_its_own_turn(self):
        messages = [
            {"role": "system", "content": "Be brief"},
            self.showing("Look", PNG),
            {"role": "assistant", "content": "I see"},
            self.showing(TASK, JPEG),
        ]
        self.assertEqual(self.ask("writer", messages).text, ANSWER)
        turns = [
            ("user", "Be brief"),
            ("assistant", "Understood."),
            as_the_host_gets_it("Look", PNG),
            ("assistant", "I see"),
            as_the_host_gets_it(f"Draft: {TASK}", JPEG),
        ]
        self.assertEqual(self.host.calls[0], turns)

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
