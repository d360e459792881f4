"""Each screen, empty, busy and failed: in light and dark, at a desk's and a phone's width.

SWARM_TEST_PICTURES names a folder for a picture of each, from Chromium.
"""

import os
from pathlib import Path

from playwright.sync_api import expect

from browser import IN_FIREFOX, InBrowser
from test_tables import as_lines, tickets

# Playwright cannot make Firefox prefer the dark.
SCHEMES = ["light"] if IN_FIREFOX else ["light", "dark"]
LOOKS = [(scheme, width) for width in (1280, 390) for scheme in SCHEMES]
SORTER = """
Knowledge: {past: {Examples: ../examples.csv, Task: text, Result: label}}
Layers:
  - NeuronModels: [learned/past]
    Choices: [billing, delivery, account]
    Confidence: {Min: 0.9}
    Checkpoint: {Unsure: true, Teach: past, Message: Is this the right team?}
"""


class Screens(InBrowser):
    def check(self, name, landmark):
        axe = Path(os.environ["SWARM_TEST_AXE"]).read_text()
        expect(self.page.get_by_role("main")).to_contain_text(landmark)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(f"() => {{ {axe} }}")
        for scheme, width in LOOKS:
            self.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            self.page.set_viewport_size({"width": width, "height": 800})
            found = self.page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
            serious = [one for one in found if one["impact"] in ("serious", "critical")]
            with self.subTest(screen=name, scheme=scheme, width=width):
                self.assertEqual([(one["id"], one["nodes"][0]["html"]) for one in serious], [])
                whole_width = self.page.evaluate("document.documentElement.scrollWidth")
                self.assertLessEqual(whole_width, width)
            # For a picture in Firefox, Playwright adds a style that the page's policy refuses.
            if (folder := os.environ.get("SWARM_TEST_PICTURES")) and not IN_FIREFOX:
                self.page.screenshot(path=f"{folder}/{name}-{scheme}-{width}.png")

    def test_the_empty_screens(self):
        self.serve("--token", "sesame", brains=["echo", "greet", "poll"])
        self.page.get_by_label("Token", exact=True).wait_for()
        self.check("token", "Ask a brain")
        self.field("Token").fill("sesame")
        self.click("Continue")
        self.page.get_by_role("radio", name="greet").check()
        self.check("ask", "How greet works")
        for link, landmark in [
            ("Tables", "Says it back"),
            ("Review", "Nothing waits"),
            ("Runs", "No runs yet"),
            ("Hosts", "not called yet"),
        ]:
            self.go(link)
            self.check(f"empty-{link.lower()}", landmark)

    def test_the_screens_of_runs(self):
        self.serve()
        self.watch("poll", "w" * 300 + "\n## Two\n**parts**", until="done")
        self.check("run", "echo-1 on desk")
        self.watch("order", "two of the shelf", until="waiting")
        self.check("form", "Is the order right?")
        self.host.refusal = 401
        self.watch("echo", "sour", until="failed")
        self.check("failed-run", "It failed")
        self.go("Hosts")
        self.check("hosts", "it is sour")
        self.go("Runs")
        self.check("runs", "two of the shelf")

    def test_the_screens_of_tables(self):
        known = "\n".join(as_lines(tickets(90, seed=1)))
        files = {"review/brain.yaml": SORTER, "examples.csv": known}
        self.serve(brains=["review", "echo"], files=files)
        odd = [("my parcel invoice is locked", "billing"), ("hello there", "account")]
        lines = as_lines([*odd, ("late refund", "billing"), *tickets(60, seed=4)])
        self.go("Tables")
        self.drop({"tickets.csv": "\n".join(lines).encode()})
        self.expect_text("63 rows")
        self.click("Estimate from 20 rows")
        self.check("new-batch", "would take about")
        run = self.open_batch("review", lines, until="waiting", task="text")
        self.check("batch", "hello there")
        self.visit(f"review?run={run}")
        self.check("review", "right team")
        self.visit(f"runs/{run}/rows/4")
        self.check("row", "Learned model")
        scoring = {"task": "text", "expect": ["label"]}
        self.open_batch("review", lines, "done", "evaluations", **scoring)
        self.check("evaluation", "hello there")
        self.open_batch("echo", lines, "done", "tunings", learned_only=True, **scoring)
        self.check("tuning", "held-out")
        self.open_batch("echo", ["task", "sour", "a", "b", "c"], "failed")
        self.check("failed-batch", "it is sour")
        self.host.flowing.clear()
        self.watch("echo", "take your time", until="running")
        self.check("busy-run", "Being written")
