"""What the page says of a run: its answer, its troubles, its story, and how it is found."""

import re
from pathlib import Path

from playwright.sync_api import expect

from browser import InBrowser


class Answers(InBrowser):
    def test_a_reply_is_markdown_that_loads_nothing(self):
        self.serve()
        requests = []
        self.page.on("request", lambda request: requests.append(request.url))
        picture = f"http://127.0.0.1:{self.host.server_port}/seen.png"
        reply = f"# Plan\n\n**Bold** 2*3*4 ![x]({picture}) [bad](javascript:alert(1))\n\n" + (
            "- step\n" * 60 + "\nThe end."
        )
        self.watch("echo", f"in Markdown, please, say: {reply}", until="done")
        result = self.region("Result")
        expect(result.get_by_role("heading", name="Plan")).to_be_visible()
        expect(result.locator("strong")).to_have_text("Bold")
        expect(result).to_contain_text("2*3*4")
        expect(result.get_by_role("listitem")).to_have_count(60)
        hrefs = result.locator("a[href]").evaluate_all("links => links.map((link) => link.href)")
        self.assertEqual(hrefs, [picture])
        self.assertNotIn(picture, requests)
        hidden = "box => box.scrollHeight - box.clientHeight"
        self.assertEqual(result.locator(".results").evaluate(hidden), 0)

    def test_a_source_opens_its_passage_with_its_page(self):
        self.serve()
        self.watch("manual", "quay", until="done")
        result = self.region("Result")
        result.get_by_text(re.compile(r"manual\.pdf, page \d")).first.click()
        expect(result.locator(".well").first).to_contain_text("quay", ignore_case=True)

    def test_variables_and_files_go_with_the_task(self):
        self.serve()
        self.page.get_by_role("radio", name="greet").check()
        expect(self.field("samples")).not_to_be_editable()
        expect(self.field("api_key")).to_have_value("")
        self.field("name").fill("Ada")
        self.drop({"notes.txt": b"the kettle is broken", "bad.pdf": b"%PDF-1.4 nothing"})
        self.expect_text("Left out: 1 of 2 files")
        expect(self.page.get_by_role("alert").first).to_contain_text("bad.pdf")
        self.click("Ask")
        expect(self.region("Result")).to_contain_text("hello Ada the kettle is broken")

    def test_a_typed_task_outlasts_a_reload(self):
        self.serve()
        self.page.get_by_role("radio", name="greet").check()
        self.field("Task").fill("half a thought")
        self.field("name").fill("Ada")
        self.drop({"notes.txt": b"words"})
        self.expect_text("notes.txt")
        self.server.kill_and_restart()
        self.page.reload()
        expect(self.field("Task")).to_have_value("half a thought")
        expect(self.field("name")).to_have_value("Ada")
        self.expect_text("notes.txt")

    def test_a_picture_stands_beside_its_question(self):
        self.serve()
        self.page.get_by_role("radio", name="review").check()
        picture = min(Path(__file__).parents[1].glob("vision/pictures/*.png"))
        self.drop({"receipt.png": picture.read_bytes()})
        self.expect_text("receipt.png")
        self.click("Ask")
        shown = self.page.get_by_role("article").get_by_role("img")
        expect(shown).not_to_have_js_property("naturalWidth", 0)
        self.expect_text("re: a picture")


class Troubles(InBrowser):
    def test_a_skipped_task_is_a_warning(self):
        self.serve()
        self.watch("lenient", "sweet\nsour", until="done, with warnings")
        self.expect_text("1 task failed")
        self.host.refusal = None
        self.click("Retry failed tasks")
        self.expect_status("done")

    def test_a_rejected_result_is_a_warning(self):
        self.serve()
        self.watch("review", "a letter", until="waiting")
        self.click("Reject")
        self.expect_status("done, with warnings")
        self.expect_text("1 result was rejected")

    def test_a_cut_reply_is_a_warning(self):
        self.serve(files={"echo/brain.yaml": "Layers: [{Prompt: '%%TASK%%', MaxTokens: 5}]"})
        self.host.finish = "length"
        self.watch("echo", "go on and on", until="done, with warnings")
        self.expect_text("cut a reply short")

    def test_a_run_on_the_last_good_brain_says_so(self):
        self.serve()
        self.watch("review", "a letter", until="waiting")
        (self.server.folder / "review/brain.yaml").write_text("Layers: [{Promt: x}]")
        while not any(brain["error"] for brain in self.server.request("brains")["brains"]):
            self.page.wait_for_timeout(100)
        self.click("Approve")
        self.expect_status("done, with warnings")
        self.expect_text("version before it was used")

    def test_a_missing_key_has_a_next_step(self):
        self.serve()
        self.host.refusal = 401
        self.watch("echo", "sour", until="failed")
        self.expect_text(re.compile("For whoever runs this server: .*key", re.IGNORECASE))
        self.go("Hosts")
        host = self.page.get_by_role("article", name="echo-1 on desk")
        expect(host).to_contain_text("down")
        expect(host).to_contain_text("it is sour")
        self.click("Check")
        expect(host).to_contain_text("It answered in")

    def test_a_lost_host_is_waited_for_and_its_failures_stay(self):
        self.serve("--limit", "waitforhosts=4s")
        self.host.flowing.clear()
        self.host.free = 4
        self.watch("many", "go", until="running")
        expect(self.region("Layers")).to_contain_text("4 done")
        self.host.close()
        expect(self.region("Timeline")).to_contain_text("Waiting for a host")
        self.expect_status("limited")
        self.page.reload()
        failed = self.region("Timeline").get_by_role("img", name=re.compile(r", [\d,]+ failed"))
        expect(failed).to_be_visible()


class Stories(InBrowser):
    def test_the_diagram_counts_all_tasks(self):
        self.serve()
        self.host.flowing.clear()
        self.host.free = 491
        self.watch("many", "go", until="running")
        layer = self.region("Layers").locator(".layer").last
        expect(layer).to_contain_text("491 done · 4 running · 1,505 queued · 2,000 in all")
        expect(layer.locator(".dot.good")).to_have_count(9)
        expect(layer.locator(".dot.idle")).to_have_count(27)

    def test_a_judge_comes_after_its_samples(self):
        self.serve()
        self.watch("judged", "count", until="done")
        steps = self.region("Chosen signal").locator(".effects summary")
        expect(steps).to_contain_text(["sample 1", "sample 2 · chosen", "sample 3", "Judge"])

    def test_a_tie_is_named_with_its_winner(self):
        self.serve()
        self.watch("tied", "count", until="done")
        expect(self.region("Chosen signal")).to_contain_text("a tie")
        winner = self.region("Result").locator(".answer").inner_text().strip()
        expect(self.page.locator(".vote.leader")).to_have_text(f"{winner}1 vote · chosen")

    def test_an_escalation_comes_after_the_vote(self):
        vote = "{Prompt: '%%TASK%%', Decide: {Samples: 2, Lead: 2}, Escalate: [echo-1]}"
        self.serve(files={"tied/brain.yaml": f"Layers: [{vote}]"})
        self.watch("tied", "count", until="done")
        steps = self.region("Chosen signal").locator(".effects summary")
        expect(steps).to_contain_text(["sample 1", "sample 2", "after the samples"])
        self.expect_text("None of the samples was taken")


class Searches(InBrowser):
    def test_a_signal_is_found_and_linked_to(self):
        self.serve()
        run = self.watch("poll", "apples\npears\nplums", until="done")
        self.field("Find a signal").fill("re: pears answer")
        expect(self.page.get_by_role("treeitem")).to_have_count(1)
        self.page.get_by_role("treeitem").click()
        self.assertIn("signal=1.2", self.page.evaluate("location.hash"))
        self.field("State of the signals").select_option("failed")
        self.expect_text("0 of 5 signals")

        self.visit(f"runs/{run[:6]}?signal=1.3")
        self.expect_chosen("1.3")
        self.assertIn(run, self.page.evaluate("location.hash"))

    def test_runs_are_found_and_their_pages_are_in_the_address(self):
        self.serve()
        for number in range(52):
            self.server.start("echo", f"task {number}.")
        self.server.start("review", "Grüße an alle")
        self.go("Runs")
        rows = self.page.get_by_role("listitem")
        expect(rows).to_have_count(50)
        self.page.get_by_role("link", name="Older").click()
        self.page.reload()
        expect(rows).to_contain_text(["task 2.", "task 1.", "task 0."])
        self.field("Search").fill("ALLE grü")
        expect(rows).to_contain_text(["Grüße an alle"])
        self.field("State").select_option("done")
        self.page.reload()
        self.expect_text("No run fits")
