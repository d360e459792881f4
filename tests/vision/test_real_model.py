"""A real vision model answers about pictures. No answer can be had from the question alone."""

import base64
import json
import tempfile
import unittest
from pathlib import Path

import ollama
import openai

from hosted import BINARY, BLIND, PATIENCE, SEEING, execute, ollama_with_models, swarm_serving

PICTURES = Path(__file__).resolve().with_name("pictures")
WHICH_COLOUR = "What colour is the shape?"
WHICH_WORD = "What word is written here?"
LOOKING = {"Prompt": "%%TASK%%", "Temperature": 0, "MaxTokens": 24}


class RealModel(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.ollama_url = cls.enterClassContext(ollama_with_models(folder))

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"HOME": str(self.folder), "SWARM_HOME": str(self.folder / "home")}

    def write_brain(self, model, api="Ollama"):
        url = self.ollama_url + ("/v1" if api == "OpenAI" else "")
        entry = {"API": api, "Model": model, "BaseURL": url, "APIKey": "not-a-secret"}
        brain = self.folder / "looker"
        brain.mkdir(exist_ok=True)
        (brain / "models.yaml").write_text(json.dumps([entry]))
        (brain / "brain.yaml").write_text(json.dumps({"Layers": [LOOKING]}))
        return brain

    def run_brain(self, brain, picture, *arguments):
        return execute(BINARY, "run", brain, *arguments, "--file", PICTURES / picture, env=self.env)

    def answer(self, *arguments):
        done = self.run_brain(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def serve(self, model):
        return self.enterContext(swarm_serving(self.write_brain(model), self.env))

    def test_run_over_ollamas_protocol(self):
        answer = self.answer(self.write_brain(SEEING), "red_square.png", WHICH_COLOUR)
        self.assertRegex(answer, r"(?i)\bred\b")

    def test_run_over_openais_protocol(self):
        answer = self.answer(self.write_brain(SEEING, "OpenAI"), "blue_circle.jpg", WHICH_COLOUR)
        self.assertRegex(answer, r"(?i)\bblue\b")

    def test_serve_to_the_openai_client(self):
        data = base64.b64encode((PICTURES / "word.png").read_bytes()).decode()
        parts = [
            {"type": "text", "text": WHICH_WORD},
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}},
        ]
        with openai.OpenAI(
            base_url=f"{self.serve(SEEING)}/v1",
            api_key="unused",
            timeout=PATIENCE,
            http_client=openai.DefaultHttpxClient(trust_env=False),
        ) as client:
            messages = [{"role": "user", "content": parts}]
            completion = client.chat.completions.create(model="looker", messages=messages)
        self.assertRegex(completion.choices[0].message.content, r"(?i)\bwalrus\b")

    def test_serve_to_the_ollama_client_with_the_picture_in_an_earlier_turn(self):
        messages = [
            {"role": "user", "content": "Look at this.", "images": [PICTURES / "word.png"]},
            {"role": "assistant", "content": "I see it."},
            {"role": "user", "content": WHICH_WORD},
        ]
        with ollama.Client(self.serve(SEEING), timeout=PATIENCE, trust_env=False) as client:
            self.assertRegex(client.chat("looker", messages).message.content, r"(?i)\bwalrus\b")

    def test_ocr_reads_a_receipt(self):
        brain = self.write_brain(SEEING)
        # Its layer calls no model, and so prints what a model would get.
        (brain / "brain.yaml").write_text(json.dumps({"Layers": [{"Name": "text"}]}))
        text = self.answer(brain, "receipt.png", "--ocr", SEEING)
        for printed in "HARBOUR CAFE", "6.20", "2.15", "8.35":
            self.assertIn(printed, text)

    def test_run_refuses_a_picture_for_a_model_that_cannot_see(self):
        for api in ("Ollama", "OpenAI"):
            with self.subTest(api):
                done = self.run_brain(self.write_brain(BLIND, api), "word.png", WHICH_WORD)
                self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
                self.assertRegex(done.stderr, r"cannot see pictures\s+next: name a vision model")

    def test_serve_refuses_a_picture_for_a_model_that_cannot_see(self):
        message = {"role": "user", "content": WHICH_WORD, "images": [PICTURES / "word.png"]}
        with (
            ollama.Client(self.serve(BLIND), timeout=PATIENCE, trust_env=False) as client,
            self.assertRaisesRegex(ollama.ResponseError, "cannot see pictures"),
        ):
            client.chat("looker", [message])
