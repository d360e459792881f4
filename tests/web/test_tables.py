"""Batches, evaluations and tunings on the page."""

import csv
import io
import random
import re
import zipfile

import openpyxl
from playwright.sync_api import expect

from browser import MARKUP, InBrowser

TOPICS = {
    "billing": ["invoice", "charged", "refund", "payment", "price"],
    "delivery": ["parcel", "courier", "late", "tracking", "depot"],
    "account": ["password", "login", "locked", "profile", "email"],
}
FILLERS = ["please", "help", "my", "the", "again", "today", "problem", "with", "about", "still"]


def tickets(count, seed):
    """Pairs of a text and its label."""
    dice = random.Random(seed)
    labels = [dice.choice(list(TOPICS)) for _ in range(count)]
    texts = [" ".join(dice.sample(TOPICS[label], 3) + dice.sample(FILLERS, 3)) for label in labels]
    return list(zip(texts, labels, strict=True))


def as_lines(rows):
    return ["text,label", *map(",".join, rows)]


class Tables(InBrowser):
    def rows(self):
        return self.region("Rows").locator("tbody tr")

    def test_a_workbook_goes_through_triage_and_a_restart(self):
        examples = {"examples.csv": "\n".join(as_lines(tickets(90, seed=1)))}
        flags = ["--var", "examples=examples.csv", "--model", "local=echo-1"]
        self.serve(*flags, brains=["triage"], files=examples)
        rows = tickets(500, seed=2)
        for number in range(10, 500, 40):
            rows[number] = (f"zebra quantum {number}", rows[number][1])
        book = openpyxl.Workbook()
        for line in [("Id", "Ticket"), *[(at, text) for at, (text, _) in enumerate(rows, 1)]]:
            book.active.append(line)
        book.save(saved := io.BytesIO())

        self.go("Tables")
        self.drop({"tickets.xlsx": saved.getvalue()})
        expect(self.field("Column of the tasks")).to_have_value("Ticket")
        self.click("Estimate from 20 rows")
        self.expect_text("All 500 rows would take about")
        self.click("Start the batch")
        self.expect_status("waiting")
        review = self.page.get_by_role("link", name=re.compile(r"Review \d+ rows"))
        waiting = int(review.inner_text().split()[1])
        self.assertGreaterEqual(waiting, 13)
        review.press("Enter")

        corrections = {}
        card = self.page.get_by_role("article")
        for turn in range(waiting):
            if turn == 5:
                self.server.kill_and_restart()
            expect(self.field("Your choice")).to_be_focused()
            path = card.get_attribute("aria-label")
            row = int(path.split()[1])
            expect(self.page.get_by_role("option").first).to_contain_text("proposed")
            corrections[row] = "other" if turn % 4 == 3 else rows[row - 1][1]
            if turn % 4 != 3:
                self.page.keyboard.type(corrections[row][:3])
            self.page.keyboard.press("Enter")
            expect(self.page.get_by_role("article", name=path, exact=True)).to_have_count(0)
        self.expect_text(f"{waiting} taught")
        self.page.get_by_role("link", name="Go back to the rows").press("Enter")

        sheet = openpyxl.load_workbook(io.BytesIO(self.download("Download xlsx"))).active
        header, *lines = sheet.values
        results = {int(line[0]): line[header.index("result")] for line in lines}
        expected = {at: label for at, (_, label) in enumerate(rows, 1)} | corrections
        self.assertEqual(results, expected)
        self.assertEqual({line[header.index("status")] for line in lines}, {"done"})

    def test_rows_are_sorted_filtered_and_opened(self):
        self.serve()
        lines = ["task,shop", *[f"item {number},North" for number in range(120)], "sour,Süd"]
        self.open_batch("echo", lines, until="failed")
        expect(self.rows()).to_have_count(100)
        self.click("Next")
        expect(self.rows()).to_have_count(21)
        self.field("Search the rows").fill("süd")
        expect(self.rows()).to_contain_text(["it is sour"])
        self.field("Search the rows").fill("")
        self.field("State").select_option("done")
        self.click("Row")
        self.page.reload()
        expect(self.rows().first).to_contain_text("item 119")

        self.page.get_by_role("link", name="Open row 120").click()
        expect(self.region("Cells")).to_contain_text("North")
        expect(self.region("Result")).to_contain_text("re: item 119")
        self.expect_chosen("120")
        expect(self.page.get_by_role("treeitem")).to_have_count(1)

    def test_a_row_shows_its_own_sources(self):
        self.serve()
        run = self.open_batch("manual", ["task", "zzz", "quay"], until="done, with warnings")
        self.visit(f"runs/{run}/rows/2")
        expect(self.region("Result")).to_contain_text("manual.pdf, page")
        self.assertEqual(self.server.request(f"runs/{run}/rows/1")["sources"], [])

    def test_failed_rows_are_tried_again(self):
        self.serve()
        self.open_batch("echo", ["task", "sweet", "sour"], until="failed")
        expect(self.page.get_by_role("button", name="Retry failed rows")).to_be_visible()
        expect(self.page.get_by_role("button", name="Resume")).to_have_count(0)
        self.host.refusal = None
        self.click("Retry failed rows")
        self.expect_status("done")

    def test_a_batch_fills_live_and_is_stopped_and_resumed(self):
        self.serve()
        self.host.flowing.clear()
        self.host.free = 6
        self.open_batch("echo", ["task", *map(str, range(400))], until="running")
        self.expect_text("6 of 400 rows")
        self.click("Stop")
        self.expect_status("interrupted")
        saved = list(csv.DictReader(io.StringIO(self.download("Download CSV").decode())))
        self.assertEqual((len(saved), sum(row["status"] == "done" for row in saved)), (400, 6))
        self.host.flowing.set()
        self.click("Resume")
        self.expect_status("done")

    def test_a_limit_is_raised(self):
        self.serve()
        self.open_batch("thrifty", ["task", "a", "b", "c"], until="limited")
        self.field("New limit on TotalCalls").fill("10")
        self.click("Raise it and go on")
        self.expect_status("done")

    def test_many_files_are_rows_and_their_names_stay_text(self):
        self.serve()
        self.go("Tables")
        self.drop({"a & <b>b.txt": MARKUP.encode(), "second.txt": b"two"})
        self.expect_text("second.txt")
        self.click("Start the batch")
        self.expect_status("done")
        expect(self.rows()).to_contain_text([f"re: {MARKUP}", "re: two"])
        self.expect_no_markup()
        saved = csv.DictReader(io.StringIO(self.download("Download CSV").decode()))
        self.assertEqual([row["file"] for row in saved], ["a & _b_b.txt", "second.txt"])

    def test_an_evaluation_shows_its_scores_and_wrong_rows(self):
        self.serve()
        self.go("Tables")
        self.page.get_by_role("radio", name="Score a brain").check()
        self.drop({"sums.csv": b"task;answer\na;re: a\nb;re: b\nc;re: c\nd;no\n"})
        self.page.get_by_role("checkbox", name="answer").check()
        self.click("Start the evaluation")
        expect(self.region("Scores")).to_contain_text("75.0%")
        self.field("State").select_option("wrong")
        expect(self.rows()).to_contain_text(["Expected: no"])
        expect(self.rows().locator(".status.bad")).to_have_count(1)

    def test_close_contenders_keep_their_order_in_the_plot(self):
        picky = (
            "Layers: [{Prompt: '%%TASK%%', ChangeResultFns: spoil}]\n"
            "Lua: |\n  function spoil(text) return text == 're: 0' and 'no' or text end"
        )
        table = "task,answer\n" + "".join(f"{n},re: {n}\n" for n in range(20)) + "x,y\n" * 20
        self.serve(files={"picky/brain.yaml": picky, "rows.csv": table})
        command = ["eval", "picky", "rows.csv", "--expect=answer", "--against=echo"]
        self.server.command(*command, "--report=report.html")
        run = self.server.request("runs")["runs"][0]["run"]
        self.page.set_viewport_size({"width": 390, "height": 800})
        shared = self.server.share(run).as_uri()
        report = (self.server.folder / "report.html").as_uri()
        for address in [f"{self.server.url}/#/runs/{run}", shared, report]:
            self.page.goto(address)
            plot = self.page.get_by_role("img", name="Score against cost")
            better, worse = (plot.get_by_text(name).bounding_box() for name in ["echo", "picky"])
            self.assertLess(better["y"], worse["y"])
            self.assertGreater(better["height"], 11)

    def test_a_tuning_gives_a_brain_to_download(self):
        self.serve("--model", "local=echo-1", brains=["triage"])
        self.go("Tables")
        self.page.get_by_role("radio", name="Find the best brain").check()
        self.drop({"past.csv": "\n".join(as_lines(tickets(120, seed=3))).encode()})
        self.page.get_by_role("checkbox", name="label").check()
        self.page.get_by_role("checkbox", name="Try only learned models").check()
        self.click("Start the tuning")
        expect(self.region("Result")).to_contain_text("held-out rows")
        names = zipfile.ZipFile(io.BytesIO(self.download("Download the brain"))).namelist()
        self.assertIn("tuned/brain.yaml", names)
