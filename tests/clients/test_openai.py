"""The `openai` package, with its default retries."""

import httpx
import openai

from chatting import QUESTION, Chatting, Reading
from served import BRAINS, PATIENCE, TASK, Served
from showing import PNG, PictureSite


def message_with(text, *urls):
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts]}


class WithClient(Served):
    error = openai.APIError

    def setUp(self):
        super().setUp()
        self.client = openai.OpenAI(
            base_url=f"{self.url}/v1",
            api_key="unused",
            timeout=PATIENCE,
            http_client=openai.DefaultHttpxClient(trust_env=False),
            # Otherwise the package takes replies that lack required fields.
            _strict_response_validation=True,
        )
        self.addCleanup(self.client.close)

    def showing(self, text, *pictures):
        return message_with(text, *(picture.data_url() for picture in pictures))

    def reading(self, text, usage):
        self.assertEqual(usage.total_tokens, usage.prompt_tokens + usage.completion_tokens)
        return Reading(text, (usage.prompt_tokens, usage.completion_tokens))


class Models(WithClient):
    def test_list(self):
        self.assertCountEqual([model.id for model in self.client.models.list()], BRAINS)

    def test_retrieve(self):
        self.assertEqual(self.client.models.retrieve("writer").id, "writer")
        with self.assertRaises(openai.NotFoundError):
            self.client.models.retrieve("nobody")


class PicturesByAddress(WithClient):
    def assert_refused_and_not_fetched(self, *later_messages, **options):
        site = PictureSite()
        self.addCleanup(site.close)
        messages = [message_with(TASK, site.url), *later_messages]
        with self.assertRaisesRegex(openai.BadRequestError, "not fetched.*data:image/png;base64"):
            self.client.chat.completions.create(model="writer", messages=messages, **options)
        self.assertEqual((self.statuses(), self.host.calls, site.connections), ([], [], 0))
        # The picture was there to be had, and a fetch would have been counted.
        self.assertEqual(httpx.get(site.url, trust_env=False).content, PNG.path.read_bytes())
        self.assertEqual(site.connections, 1)

    def test_plain(self):
        self.assert_refused_and_not_fetched()

    def test_streamed(self):
        self.assert_refused_and_not_fetched(stream=True)

    def test_in_an_earlier_turn(self):
        self.assert_refused_and_not_fetched({"role": "assistant", "content": "I see"}, *QUESTION)


class Plain(Chatting, WithClient):
    def ask(self, model, messages):
        completion = self.client.chat.completions.create(model=model, messages=messages)
        [choice] = completion.choices
        self.assertEqual((completion.model, choice.finish_reason), (model, "stop"))
        return self.reading(choice.message.content, completion.usage)


class Streamed(Chatting, WithClient):
    def stream(self, model, messages, **options):
        create = self.client.chat.completions.create
        return self.enterContext(create(model=model, messages=messages, stream=True, **options))

    def ask(self, model, messages):
        *chunks, last = self.stream(model, messages, stream_options={"include_usage": True})
        choices = [chunk.choices[0] for chunk in chunks]
        self.assertEqual({chunk.id for chunk in chunks}, {last.id})
        self.assertEqual(choices[0].delta.role, "assistant")
        self.assertEqual(choices[-1].finish_reason, "stop")
        self.assertEqual(last.choices, [])
        return self.reading("".join(choice.delta.content or "" for choice in choices), last.usage)

    def test_every_chunk_has_a_choice_unless_usage_is_asked_for(self):
        self.assertEqual({len(chunk.choices) for chunk in self.stream("writer", QUESTION)}, {1})

    def test_leaving_interrupts_the_run(self):
        with self.stream("slow", QUESTION):
            self.assertTrue(self.host.holding.wait(PATIENCE))
        self.assert_soon(self.statuses, ["interrupted"])
