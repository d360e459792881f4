"""A real browser before a real `swarm serve`. SWARM_TEST_BROWSER=firefox replaces Chromium."""

import os
import shutil
import unittest

from playwright.sync_api import expect, sync_playwright

from stage import Host, Server

MARKUP = '<img src="x" onerror="window.ran = 1"><b>bold</b></script><!--<script>window.ran = 1'
PATIENCE_MS = 20_000
IN_FIREFOX = os.environ.get("SWARM_TEST_BROWSER") == "firefox"


def on_path(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    raise RuntimeError(f"these tests need `{names[0]}` on PATH")


def launch(playwright):
    if IN_FIREFOX:
        path = on_path("firefox-esr", "firefox")
        return playwright.firefox.launch(channel="moz-firefox", executable_path=path)
    path = on_path("chromium", "chromium-browser")
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


class InBrowser(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = launch(cls.enterClassContext(sync_playwright()))
        cls.addClassCleanup(cls.browser.close)
        expect.set_options(timeout=PATIENCE_MS)

    def setUp(self):
        self.host = Host()
        self.addCleanup(self.host.close)
        self.faults = []
        self.page = self.new_page()

    def tearDown(self):
        self.assertEqual(self.faults, [])

    def new_page(self, **options):
        """That of another person."""
        context = self.enterContext(self.browser.new_context(**options))
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self.note_policy_breach)
        return page

    def note_policy_breach(self, message):
        if "Content Security Policy" in message.text.replace("-", " "):
            self.faults.append(message.text)

    def serve(self, *flags, slots=4, model=None, **options):
        address = f"http://127.0.0.1:{self.host.server_port}/v1"
        usual = {"API": "OpenAI", "Model": "echo-1", "BaseURL": address, "Host": "desk"}
        self.server = Server(model or usual | {"Concurrency": slots}, *flags, **options)
        self.addCleanup(self.server.close)
        self.page.goto(self.server.url)

    def visit(self, place):
        self.page.goto(f"{self.server.url}/#/{place}")

    def watch(self, brain, task, until):
        run = self.server.start(brain, task)
        self.visit(f"runs/{run}")
        expect(self.page.get_by_role("heading", level=1)).to_contain_text(task[:20])
        self.expect_status(until)
        return run

    def open_batch(self, brain, lines, until, route="batches", **more):
        run = self.server.start_on_table(route, brain, lines, **more)
        self.visit(f"runs/{run}")
        self.expect_status(until)
        return run

    def expect_status(self, status):
        expect(self.page.get_by_role("status")).to_have_text(status)

    def expect_text(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def field(self, name):
        return self.page.get_by_label(name, exact=True)

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def go(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()

    def drop(self, files):
        """Each of these names with its bytes."""
        self.page.get_by_role("radio").first.wait_for(state="attached")
        script = """(zone, files) => {
            const dataTransfer = new DataTransfer();
            for (const [name, bytes] of files) {
                dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            }
            zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }"""
        listed = [[name, list(content)] for name, content in files.items()]
        self.page.locator(".drop").evaluate(script, listed)

    def download(self, name):
        """The bytes of the file that this button hands to the browser."""
        self.page.evaluate("""() => {
            const make = URL.createObjectURL;
            window.saved = new Promise((found) => {
                URL.createObjectURL = (blob) => (found(blob), make(blob));
            });
        }""")
        self.click(name)
        read = """async () => {
            const late = new Promise((_, failed) => setTimeout(failed, 30000, "no download"));
            return [...new Uint8Array(await (await Promise.race([saved, late])).arrayBuffer())];
        }"""
        return bytes(self.page.evaluate(read))

    def expect_chosen(self, path):
        chosen = self.page.get_by_role("treeitem", selected=True)
        expect(chosen).to_have_id(f"signal-{path}")
        expect(self.region("Chosen signal")).to_contain_text(f"Signal {path}")

    def expect_no_markup(self):
        expect(self.page.locator("main :is(img, b, script)")).to_have_count(0)
        self.assertIsNone(self.page.evaluate("window.ran"))
