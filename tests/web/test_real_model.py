"""The page follows a reply that a real Ollama streams."""

import os
import socket
import subprocess
import time

from playwright.sync_api import expect

from browser import InBrowser

STORY = "Layers: [{Prompt: '%%TASK%%', MaxTokens: 400, Temperature: 0}]"


class RealModel(InBrowser):
    def start_ollama(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = free.getsockname()
        env = os.environ | {"OLLAMA_HOST": f"127.0.0.1:{address[1]}", "OLLAMA_NO_CLOUD": "1"}
        command = [os.environ["SWARM_TEST_OLLAMA"], "serve"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        ollama = self.enterContext(subprocess.Popen(command, env=env, **quiet))
        self.addCleanup(ollama.terminate)
        while ollama.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    return f"http://{env['OLLAMA_HOST']}"
            time.sleep(0.1)
        raise RuntimeError("Ollama did not start")

    def test_a_streamed_reply_grows_on_the_page(self):
        model = {"API": "Ollama", "Model": "smol135", "BaseURL": self.start_ollama()}
        self.serve(model=model, brains=["echo"], files={"echo/brain.yaml": STORY})
        self.field("Task").fill("Write a long story about a lighthouse keeper.")
        self.click("Ask")
        draft = self.region("Being written").locator(".prose").first
        expect(draft).not_to_be_empty(timeout=120_000)
        early = draft.inner_text()
        expect(draft).not_to_have_text(early)
        expect(self.region("Result")).to_be_visible(timeout=240_000)
        run = self.server.request("runs")["runs"][0]["run"]
        (result,) = self.server.request(f"runs/{run}")["results"]
        self.assertTrue(result.startswith(early.strip()) and len(result) > len(early))
