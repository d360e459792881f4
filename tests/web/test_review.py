"""Rulings on the page."""

import json

from playwright.sync_api import expect

from browser import InBrowser


class Review(InBrowser):
    def open_queue(self, *tasks):
        self.serve()
        for task in reversed(tasks):
            self.watch("review", task, until="waiting")
        self.go("Review")
        # The page of the last run shows its question too.
        expect(self.page.get_by_role("heading", level=1)).to_have_text("Review")
        self.card = self.page.get_by_role("article")
        expect(self.card).to_contain_text(tasks[0])

    def expect_waiting(self, count):
        expect(self.page.locator(".badge")).to_have_text(str(count or ""))

    def test_a_double_click_rules_on_one_question(self):
        self.open_queue("letter a", "letter b", "letter c")
        self.click("Approve")
        expect(self.card).to_contain_text("letter b")
        self.page.get_by_role("button", name="Approve", exact=True).dispatch_event(
            "click", {"detail": 2}
        )
        self.click("Reject")
        expect(self.card).to_contain_text("letter c")
        self.expect_text("You rejected “re: letter b”")
        self.expect_waiting(1)

    def test_a_held_key_rules_on_one_question(self):
        self.open_queue("letter a", "letter b", "letter c")
        self.page.keyboard.down("Enter")
        expect(self.card).to_contain_text("letter b")
        self.page.keyboard.down("Enter")
        self.page.keyboard.up("Enter")
        self.click("Reject")
        self.expect_text("You rejected “re: letter b”")

    def test_an_edit_outlasts_a_reload_and_is_never_only_spaces(self):
        self.open_queue("letter a")
        self.field("Proposed result").fill("   ")
        self.click("Use my correction")
        self.expect_text("The text is empty")
        self.field("Proposed result").fill("My own words")
        self.page.reload()
        self.click("Use my correction")
        self.expect_text("Nothing waits for you")
        self.go("Runs")
        self.page.get_by_role("link", name="letter a").click()
        expect(self.region("Result")).to_contain_text("My own words")

    def test_feedback_brings_a_new_question(self):
        self.serve()
        self.watch("review", "a letter", until="waiting")
        self.page.get_by_text("Retry with feedback").click()
        self.field("Feedback for the model").fill("say: A rhyme.")
        self.click("Retry")
        expect(self.field("Proposed result")).not_to_have_value("re: a letter")
        self.click("Approve")
        self.expect_status("done")
        expect(self.region("Result")).to_contain_text("A rhyme.")

    def test_the_second_of_two_people_is_told(self):
        self.open_queue("letter a", "letter b")
        self.field("Proposed result").fill("Mine")
        first = self.server.request("checkpoints")["checkpoints"][0]
        route = f"runs/{first['run']}/checkpoints/{first['id']}"
        self.server.request(route, {"ruling": "edit", "text": "Theirs"})
        self.page.keyboard.press("Control+Enter")
        self.expect_text("This question is not open now")
        self.assertEqual(self.server.request(f"runs/{first['run']}")["rulings"]["ruled"], 1)
        expect(self.field("Proposed result")).to_have_value("Mine")
        self.click("Go on to the next")
        expect(self.card).to_contain_text("letter b")

    def test_a_ruling_is_undone_by_keyboard(self):
        self.open_queue("letter a", "letter b")
        self.page.keyboard.press("Enter")
        expect(self.card).to_contain_text("letter b")
        self.page.keyboard.press("Control+z")
        expect(self.card).to_contain_text("letter a")
        self.expect_waiting(2)

    def test_a_published_ruling_is_not_undone(self):
        self.serve()
        self.watch("post", "notice", until="waiting")
        self.click("Approve")
        self.expect_status("done")
        self.click("Undo")
        self.expect_text("has been published")

    def test_a_failure_after_a_ruling_is_shown_with_a_link(self):
        self.serve()
        self.watch("post", "../../outside", until="waiting")
        self.go("Review")
        self.click("Approve")
        self.expect_text("The run failed")
        expect(self.page.get_by_text("Nothing waits")).to_be_hidden()
        self.page.get_by_role("link", name="Open “../../outside”").click()
        self.expect_status("failed")

    def test_a_schema_is_a_form_beside_its_marked_source(self):
        self.serve()
        self.watch("order", "🙂 two of the Shelf", until="waiting")
        expect(self.page.locator("mark")).to_have_text("Shelf")
        self.field("count").fill("1,5")
        self.page.keyboard.press("Enter")
        self.expect_text("must be a number")
        self.field("count").fill("3")
        self.page.keyboard.press("Enter")
        expect(self.region("Result")).to_contain_text('{"item":"Shelf","count":3}')

    def test_a_batch_of_the_command_is_ruled_on_and_hides_no_other_run(self):
        self.serve(files={"rows.csv": "task\n" + "".join(f"row text {n}\n" for n in range(40))})
        self.watch("review", "an older letter", until="waiting")
        self.server.command("batch", "review", "rows.csv", "-o", "out.jsonl", "--limit=tokens=9999")
        self.go("Review")
        expect(self.region("Waiting")).to_contain_text("an older letter")
        self.page.get_by_role("link", name="rows.csv").click()
        card = self.page.get_by_role("article")
        expect(card).to_contain_text("row text 0")
        expect(card).to_contain_text("row 1 · ")
        self.assertRegex(card.locator("header").inner_text(), r"\d:\d\d")
        self.field("Proposed result").fill("corrected")
        self.click("Use my correction")
        self.expect_text("39 waiting")
        self.page.get_by_label("Tick all that are listed").check()
        self.click("Approve 39 results")
        self.page.get_by_role("link", name="Go back to the rows").click()
        self.expect_status("done")
        lines = (self.server.folder / "out.jsonl").read_text().splitlines()
        results = [json.loads(line)["results"] for line in lines]
        self.assertEqual(results[:2], [["corrected"], ["re: row text 1"]])
