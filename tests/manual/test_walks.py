"""Follows the manual's walk-throughs as a reader would, against stand-ins for Ollama.

A block that is not `sh` is saved under the last file name in the prose before it. The sentence
"In `FILE`, change `OLD` to `NEW`" is an edit. Beyond that, only addresses are changed: hosts become
the stand-ins, and `swarm serve` takes a free port. `ollama pull` is noted and not run.
"""

import csv
import json
import re
import select
import subprocess
import unittest
import urllib.request
from dataclasses import dataclass

from desk import BINARY, PATIENCE, Desk, Ollama
from pages import blocks, commands, read

FILE = re.compile(r"`([\w/-]+\.(?:yaml|lua|csv))`")
EDIT = re.compile(r"In\s`([^`]+)`,\schange\s`([^`]+)`\sto\s`([^`]+)`")
ADDRESS = re.compile(r"[\w.-]+:11434")


@dataclass
class Step:
    command: str
    output: str
    prompts: list[str]


class Walk(unittest.TestCase):
    def begin(self, answer, files=None):
        self.hosts = [self.enterContext(Ollama(answer)) for _ in range(2)]
        first = self.hosts[0].address
        # So that no default leads to a real Ollama, or to a download.
        env = {"OLLAMA_HOST": first, "HF_ENDPOINT": f"http://{first}"}
        self.desk = self.enterContext(Desk(files, env))
        entry = {"API": "Ollama", "Model": "in-place-of-the-embedded", "BaseURL": first}
        (self.desk.home / "models.yaml").write_text(json.dumps([entry]))
        self.steps, self.pulled = [], []

    def follow(self, page, heading=None):
        chosen = [block for block in blocks(page) if heading in (None, block.heading)]
        self.assertTrue(chosen, f"{page} has no examples under {heading!r}")
        for block in chosen:
            for name, old, new in EDIT.findall(block.lead):
                self.edit(name, old, new)
            if block.language == "sh":
                for words in filter(None, commands(block)):
                    self.execute(block, words)
            else:
                self.save(block)

    def save(self, block):
        names = FILE.findall(block.lead)
        self.assertTrue(names, f"{block}: the text before it names no file")
        hosts = iter(self.hosts)
        text = ADDRESS.sub(lambda _: next(hosts).address, block.text)
        if names[-1].endswith("models.yaml"):
            for entry in re.split(r"(?m)^- ", text)[1:]:
                self.assertIn("127.0.0.1:", entry, f"{block}: no stand-in takes this entry's place")
        self.desk.write(names[-1], text)

    def edit(self, name, old, new):
        text = self.desk.read(name)
        self.assertEqual(text.count(old), 1, f"{old!r} in {name}")
        self.desk.write(name, text.replace(old, new))

    def execute(self, block, words):
        match words:
            case ["ollama", "pull", model]:
                self.pulled.append(model)
            case ["mkdir", "-p", *folders]:
                for folder in folders:
                    (self.desk.folder / folder).mkdir(parents=True)
            case ["swarm", "serve", *rest]:
                self.serve(rest)
            case ["swarm", *rest]:
                self.swarm(*rest, where=block)
            case _:
                self.fail(f"{block}: this test cannot run {words}")

    def swarm(self, *words, where=""):
        for host in self.hosts:
            host.prompts.clear()
        done = self.desk.swarm(*words)
        self.assertEqual(done.returncode, 0, f"{where} {words}\n{done.stdout}{done.stderr}")
        self.assertNotIn("warning", done.stderr.lower(), where)
        prompts = [prompt for host in self.hosts for prompt in host.prompts]
        self.steps.append(Step(words[0], done.stdout, prompts))
        return self.steps[-1]

    def serve(self, words):
        command = [BINARY, "serve", *words, "--listen", "127.0.0.1:0"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        server = self.enterContext(subprocess.Popen(command, **pipes, **self.desk.options()))
        self.addCleanup(server.kill)
        printed, _, _ = select.select([server.stdout], [], [], PATIENCE)
        self.url = server.stdout.readline().strip() if printed else ""
        self.assertTrue(self.url, "swarm serve did not start")

    def ask_server(self, model, task):
        body = json.dumps({"model": model, "messages": [{"role": "user", "content": task}]})
        headers = {"content-type": "application/json"}
        request = urllib.request.Request(f"{self.url}/v1/chat/completions", body.encode(), headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=PATIENCE) as response:
            return json.load(response)["choices"][0]["message"]["content"]

    def each(self, command):
        return [step for step in self.steps if step.command == command]

    def table(self, name):
        return list(csv.DictReader(self.desk.read(name).splitlines(keepends=True)))


def shopper(prompt):
    """Lists purchases and prices one of them, but cannot add."""
    found = list(re.finditer(r"(\d+|\ba) [a-z]+ (?:at|for) (\d+(?:\.\d+)?)", prompt))
    if "bulleted list" in prompt:
        return "Here they are:\n" + "\n".join(f"- {purchase[0]}" for purchase in found)
    if len(found) != 1:
        return "About 99."
    count, price = found[0].groups()
    return f"{count} times {price} is ${int(count.replace('a', '1')) * float(price):.2f}."


def quizzer(prompt):
    if "numbered list" in prompt:
        return "\n".join(f"{number}. Question {number}?" for number in range(1, 6))
    return "Mars"


class Walks(Walk):
    def test_the_tutorial(self):
        self.begin(shopper)
        self.follow("docs/tutorial.md")
        self.assertIn(self.pulled[0], self.desk.read("bill/models.yaml"))

        one_call, split, vote = self.each("run")
        self.assertEqual([len(run.prompts) for run in (one_call, split, vote)], [1, 4, 7])
        self.assertEqual(vote.output, "30.60\n")
        self.assertIn("30.60", read("docs/tutorial.md"))
        self.assertRegex(split.output, r"(?s)\[items\].*\[cost\].*\[total\]\n30\.60")

        tree, branch = self.each("show")
        self.assertIn("3 pens", tree.output)
        self.assertIn("this purchase. End with the number. 2 pads", branch.output)
        self.assertNotIn("3 pens", branch.output)

        [resumed] = self.each("resume")
        self.assertEqual((resumed.output, len(resumed.prompts)), ("30.60\n", 3))

        rows = self.table("totals.csv")
        self.assertEqual(len(rows), 3)
        self.assertEqual([float(r["result"]) for r in rows], [float(r["total"]) for r in rows])

        [scores] = self.each("eval")
        self.assertIn("too few rows", scores.output.lower())
        self.assertIn("llama3.2:3b", self.desk.read("bill.html"))

        self.assertEqual(self.ask_server("bill", "2 hats at 7 and a cane for 1.50"), "15.50")

    def test_the_readme_quiz(self):
        self.begin(quizzer, {"topics.csv": "topic\nrivers\nbirds\n"})
        sheet = "\n\n".join(f"Question {number}? (Mars)" for number in range(1, 6))
        self.follow("README.md", "A first brain")
        [run] = self.each("run")
        self.assertEqual((run.output.strip(), len(run.prompts)), (sheet, 11))

        # The README leaves the edit to its reader.
        self.edit("quiz.yaml", "Answer in", "Reply in")
        prompts = self.swarm("resume", "last").prompts
        self.assertEqual([prompt.split()[0] for prompt in prompts], ["Reply"] * 10)

        self.follow("README.md", "Your own machines")
        self.assertEqual(len(self.each("check")[-1].prompts), 2)
        self.assertEqual([row["result"] for row in self.table("quizzes.csv")], [sheet] * 2)

    def test_a_go_brain_on_two_servers(self):
        files = {
            "old/brain.yaml": "Brain: Old\nLayers: [tasks, subtasks]",
            "old/layers/tasks.yaml": "Prompt: Give a numbered list for\n"
            "NeuronModels: [worker]\nResultToTasksFns: [lines]",
        }
        self.begin(quizzer, files)
        self.follow("docs/ollama-hosts.md", "Share the calls")
        [probe], [run], [tree] = map(self.each, ["check", "run", "show"])
        self.assertEqual((len(probe.prompts), len(run.prompts)), (2, 6))
        self.assertRegex(tree.output, "desk|attic")

        self.follow("docs/ollama-hosts.md", "Serve it to a chat client")
        self.assertEqual(self.ask_server("old", "Move house").split(), ["Mars"] * 5)

    def test_matching_two_lists(self):
        # One match is right, one is missed, one is false, and one offer rightly has none.
        known = "title,sku\nred kettle,S1\nblue lamp,S2\nred drill,\nblue fan,\n"
        catalogue = "sku,name\nS1,Kettle in red\nS2,Lamp in blue\n"
        files = {"catalogue.csv": catalogue, "offers.csv": known, "known.csv": known}
        self.begin(lambda prompt: "S1" if "Product: red" in prompt else "none", files)
        self.follow("docs/matching.md")
        [scores], [row] = map(self.each, ["eval", "show"])
        self.assertRegex(scores.output, r"sku +2 +2 +50.0% +50.0%")
        self.assertIn("Kettle in red", row.output)
