"""Asking, and the page of one run."""

import re

from playwright.sync_api import expect

from browser import MARKUP, InBrowser


class Page(InBrowser):
    def test_ask_watch_and_reopen(self):
        self.serve()
        self.page.get_by_role("radio", name="poll").check()
        expect(self.region("Layers")).to_contain_text("votes on 3 samples")
        self.page.get_by_role("radio", name="echo Says it back.").check()
        self.host.flowing.clear()
        self.page.get_by_label("Task", exact=True).fill("good morning!")
        self.click("Ask")

        self.expect_status("running")
        expect(self.region("Layers")).to_contain_text("1 running")
        expect(self.region("Being written")).to_contain_text("re: good morning")
        self.host.flowing.set()
        self.expect_status("done")
        expect(self.region("Layers")).to_contain_text("1 done")
        self.click("Copy")
        expect(self.page.get_by_role("button", name="Copied")).to_be_visible()

        self.click("Ask again")
        self.go("Runs")
        self.page.reload()
        expect(self.page.get_by_role("link", name="good morning!")).to_have_count(2)
        self.page.get_by_role("link", name="good morning!").last.click()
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
        expect(self.page.get_by_label("Proposed result")).to_have_value(f"re: {MARKUP}")
        self.expect_no_markup()
        self.click("Approve")
        for place in ["Result", "Chosen signal"]:
            expect(self.region(place)).to_contain_text(f"re: {MARKUP}")
        self.expect_no_markup()
        self.go("Runs")
        expect(self.page.get_by_role("listitem")).to_contain_text(MARKUP)
        self.expect_no_markup()

    def test_the_token_is_asked_for_once(self):
        self.serve("--token", "sesäm")
        field = self.page.get_by_label("Token", exact=True)
        field.fill("barley")
        self.click("Continue")
        expect(self.page.get_by_role("dialog")).to_contain_text("not accepted")
        field.fill("sesäm")
        self.click("Continue")
        self.page.get_by_role("radio", name="echo").check()
        self.page.get_by_label("Task", exact=True).fill("hello")
        self.page.keyboard.press("Control+Enter")
        self.expect_status("done")
        self.page.reload()
        expect(self.page.get_by_role("treeitem")).to_contain_text("re: hello")

    def test_ten_thousand_signals_keep_the_document_small(self):
        self.serve()
        self.watch("wide", "go", until="done")
        expect(self.region("Signals")).to_contain_text("10,000 signals")
        expect(self.region("Layers")).to_contain_text("9,999 done")
        self.page.get_by_role("tree").press("End")
        self.expect_chosen("1.9999")
        self.assertLess(self.page.locator("*").count(), 1000)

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
        self.assertEqual({url for url in requests if url[:5] != "data:"} - {file.as_uri()}, set())
