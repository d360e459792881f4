"""Drives the page in Chromium, against a real `swarm serve`."""

import re
import shutil
import unittest

from playwright.sync_api import expect, sync_playwright

from stage import Host, Server

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
if not CHROMIUM:
    raise RuntimeError("these tests need `chromium` on PATH")

MARKUP = '<img src="x" onerror="window.ran = 1"><b>bold</b></script><!--<script>window.ran = 1'
PATIENCE_MS = 20_000


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        playwright = cls.enterClassContext(sync_playwright())
        cls.browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        cls.addClassCleanup(cls.browser.close)
        cls.host = Host()
        cls.addClassCleanup(cls.host.close)
        expect.set_options(timeout=PATIENCE_MS)

    def setUp(self):
        self.context = self.enterContext(self.browser.new_context(reduced_motion="reduce"))
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self.note_policy_breach)
        self.host.flowing.set()

    def tearDown(self):
        self.assertEqual(self.faults, [])

    def note_policy_breach(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def serve(self, *flags, **options):
        self.server = Server(self.host, *flags, **options)
        self.addCleanup(self.server.close)
        self.page.goto(self.server.url)

    def watch(self, brain, task, until):
        run = self.server.start(brain, task)
        self.page.goto(f"{self.server.url}/#/runs/{run}")
        expect(self.page.get_by_role("heading", level=1)).to_contain_text(task[:20])
        self.expect_status(until)
        return run

    def expect_status(self, status):
        expect(self.page.get_by_role("status")).to_have_text(status)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def go(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()

    def expect_chosen(self, path):
        chosen = self.page.get_by_role("treeitem", selected=True)
        expect(chosen).to_have_id(f"signal-{path}")
        expect(self.region("Chosen signal")).to_contain_text(f"Signal {path}")

    def test_ask_watch_and_reopen(self):
        self.serve()
        self.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page.get_by_role("radio", name="poll").check()
        expect(self.region("Layers")).to_contain_text("votes on 3 samples")
        self.page.get_by_role("radio", name="echo Says it back.").check()
        self.host.flowing.clear()
        self.page.get_by_label("Task").fill("good morning!")
        self.click("Ask")

        self.expect_status("running")
        expect(self.region("Layers")).to_contain_text("1 running")
        expect(self.region("Being written")).to_contain_text("re: good morning")
        self.host.flowing.set()
        self.expect_status("done")
        expect(self.region("Layers")).to_contain_text("1 done")
        self.click("Copy")
        expect(self.page.get_by_role("button", name="Copied")).to_be_visible()
        self.assertEqual(self.page.evaluate("navigator.clipboard.readText()"), "re: good morning!")

        self.go("Runs")
        self.page.reload()
        self.page.get_by_role("link", name="good morning!").click()
        expect(self.region("Result")).to_contain_text("re: good morning!")
        expect(self.region("Chosen signal")).to_contain_text("echo-1 on desk")
        expect(self.region("Timeline")).to_contain_text(re.compile(r"4 slots · <?\d+% busy"))

    def test_cancel_and_resume(self):
        self.serve()
        self.host.flowing.clear()
        self.watch("echo", "take your time", until="running")
        self.click("Cancel run")
        self.expect_status("interrupted")
        self.host.flowing.set()
        self.click("Resume")
        expect(self.region("Result")).to_contain_text("re: take your time")

    def test_the_inbox_keeps_what_is_typed(self):
        self.serve()
        self.go("Inbox")
        expect(self.page.get_by_text("Nothing waits for you")).to_be_visible()
        self.server.start("review", "first letter")
        self.click("Edit")
        field = self.page.get_by_label("Your version")
        expect(field).to_have_value("re: first letter")
        field.fill("My own")

        self.server.start("review", "second letter")
        badge = self.page.locator(".badge")
        expect(badge).to_have_text("2")
        self.page.keyboard.type(" words")
        expect(field).to_have_value("My own words")
        self.click("Use this text")
        expect(badge).to_have_text("1")
        self.click("Reject")
        expect(badge).to_be_empty()

        self.go("Runs")
        self.page.get_by_role("link", name="first letter").click()
        expect(self.region("Result")).to_contain_text("My own words")

    def test_a_double_click_rules_on_one_card(self):
        self.serve()
        for task in ["letter a", "letter b", "letter c"]:
            self.server.start("review", task)
        self.go("Inbox")
        cards = self.page.get_by_role("article")
        expect(cards).to_have_count(3)
        rulings = []
        self.page.on("request", lambda sent: sent.method == "POST" and rulings.append(sent))
        self.page.get_by_role("button", name="Approve").first.click()
        expect(cards).to_have_count(2)
        self.page.mouse.down(click_count=2)
        self.page.mouse.up(click_count=2)

        self.page.get_by_role("button", name="Reject").last.click()
        expect(cards).to_have_count(1)
        self.assertEqual([sent.post_data_json["ruling"] for sent in rulings], ["approve", "reject"])

    def test_retry_and_approve_on_the_runs_page(self):
        self.serve()
        self.watch("review", "a letter", until="waiting")
        self.click("Retry with feedback")
        self.page.get_by_label("Feedback for the model").fill("Make it rhyme.")
        self.click("Retry")
        expect(self.page.get_by_role("article").locator(".well")).to_contain_text("Make it rhyme.")
        self.click("Approve")
        self.expect_status("done")
        expect(self.region("Result")).to_contain_text("Make it rhyme.")
        expect(self.page.get_by_role("article")).to_have_count(0)

    def test_the_tree_by_keyboard(self):
        self.serve()
        self.watch("poll", "\n".join("abcdefghijk"), until="done")
        items = self.page.get_by_role("treeitem")
        expect(self.region("Signals")).to_contain_text("13 signals")
        self.page.get_by_role("tree").focus()
        for key, path in [
            ("ArrowRight", "1.1"),
            ("ArrowDown", "1.2"),
            ("ArrowUp", "1.1"),
            ("ArrowLeft", "1"),
        ]:
            self.page.keyboard.press(key)
            self.expect_chosen(path)
        self.page.keyboard.press("ArrowLeft")
        expect(items.first).to_have_attribute("aria-expanded", "false")
        expect(items.filter(has_text="answer")).to_have_count(0)
        for key in ["ArrowRight", *["ArrowDown"] * 10]:
            self.page.keyboard.press(key)
        self.expect_chosen("1.10")
        expect(self.region("Chosen signal")).to_contain_text("3 votes")

    def test_a_click_on_a_call_chooses_its_signal(self):
        self.serve(slots=1000)
        self.watch("poll", "one", until="done")
        expect(self.region("Timeline")).to_contain_text("of 1,000 slots used")
        canvas = self.region("Timeline").get_by_role("img", name="4 calls on desk")
        # Only the vote's calls can be at the end of the first lane.
        last = canvas.evaluate("""canvas => {
            const row = canvas.getContext("2d").getImageData(0, 3, canvas.width, 1).data;
            const reds = row.filter((_, index) => index % 4 === 0);
            return reds.slice(0, -2).findLastIndex((red) => red > 0 && red < 150);
        }""")
        canvas.click(position={"x": last, "y": 3})
        self.expect_chosen("1.1")

    def test_markup_stays_text(self):
        self.serve()
        self.watch("review", MARKUP, until="waiting")
        expect(self.page.get_by_role("article")).to_contain_text(f"re: {MARKUP}")
        self.expect_no_markup()
        self.click("Approve")
        for place in ["Result", "Chosen signal"]:
            expect(self.region(place)).to_contain_text(f"re: {MARKUP}")
        self.expect_no_markup()
        self.go("Runs")
        expect(self.page.get_by_role("listitem")).to_contain_text(MARKUP)
        self.expect_no_markup()

    def expect_no_markup(self):
        expect(self.page.locator("main :is(img, b, script)")).to_have_count(0)
        self.assertIsNone(self.page.evaluate("window.ran"))

    def test_the_token_is_asked_for_once(self):
        self.serve("--token", "sesame")
        field = self.page.get_by_label("Token", exact=True)
        field.fill("barley")
        self.click("Continue")
        expect(self.page.get_by_role("dialog")).to_contain_text("not accepted")
        field.fill("sesame")
        self.click("Continue")
        self.page.get_by_role("radio", name="echo").check()
        self.page.get_by_label("Task").fill("hello")
        self.page.keyboard.press("Control+Enter")
        self.expect_status("done")
        self.page.reload()
        expect(self.page.get_by_role("treeitem")).to_contain_text("re: hello")

    def test_a_phone_does_not_scroll_sideways(self):
        def expect_fit(landmark):
            expect(landmark.first).to_be_visible()
            self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), 390)

        self.page.set_viewport_size({"width": 390, "height": 800})
        self.serve()
        expect_fit(self.page.get_by_role("radio"))
        self.watch("poll", "w" * 300, until="done")
        expect_fit(self.page.get_by_text("echo-1 on desk"))
        self.watch("review", "m" * 300, until="waiting")
        self.go("Inbox")
        expect_fit(self.page.get_by_role("link", name="Open the run"))
        self.go("Runs")
        expect_fit(self.page.get_by_role("listitem"))

    def test_ten_thousand_signals_keep_the_document_small(self):
        self.serve()
        self.watch("wide", "go", until="done")
        expect(self.region("Signals")).to_contain_text("10,000 signals")
        expect(self.region("Layers")).to_contain_text("9,999 done")
        self.page.get_by_role("tree").press("End")
        self.expect_chosen("1.9999")
        self.assertLess(self.page.locator("*").count(), 1000)

    def test_history_has_pages(self):
        self.serve()
        for number in range(52):
            self.server.start("echo", f"task {number}.")
        self.go("Runs")
        rows = self.page.get_by_role("listitem")
        expect(rows).to_have_count(50)
        self.click("Older")
        expect(rows).to_contain_text(["task 1.", "task 0."])
        self.click("Newer")
        expect(rows.first).to_contain_text("task 51.")

    def test_errors_are_shown(self):
        self.serve()
        self.page.get_by_role("radio", name="echo").check()
        (self.server.folder / "echo/brain.yaml").write_text("Layers: [{Promt: x}]")
        expect(self.region("Layers")).to_contain_text("Promt")
        self.watch("picky", "anything", until="failed")
        expect(self.page.get_by_text("The run failed")).to_be_visible()
        expect(self.region("Chosen signal")).to_contain_text("not good enough")
        self.page.goto(f"{self.server.url}/#/runs/nonesuch")
        expect(self.page.get_by_text("There is no such run")).to_be_visible()
        self.server.stop()
        self.go("Runs")
        expect(self.page.get_by_role("alert")).to_contain_text("The server does not answer")

    def test_the_shared_file_needs_no_network(self):
        self.serve()
        file = self.server.share(self.watch("poll", f"one\n{MARKUP}", until="done"))
        self.page.goto("about:blank")
        self.server.stop()
        requests = []
        self.page.on("request", lambda request: requests.append(request.url))
        self.page.goto(file.as_uri())

        expect(self.region("Result")).to_contain_text(f"re: {MARKUP}")
        self.page.get_by_role("treeitem").nth(1).click()
        expect(self.region("Chosen signal")).to_contain_text("3 votes")
        expect(self.page.get_by_role("treeitem").first).to_have_css("position", "absolute")
        expect(self.page.get_by_role("navigation")).to_have_count(0)
        self.expect_no_markup()
        self.assertEqual([url for url in requests if not url.startswith("data:")], [file.as_uri()])
