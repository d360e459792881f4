"""Whether a large PDF and a large workbook take time in proportion. LangGraph takes no part.

`swarm learn` indexes a PDF of 2,500 pages of 45 lines, which ReportLab wrote. `swarm batch` passes
the 200,000 rows of a workbook that openpyxl wrote through one layer that calls no model, and writes
them to another workbook. Each is timed beside a tenth of it, as the median of three runs.
"""

from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from random import Random
from statistics import median

from openpyxl import Workbook, load_workbook
from reportlab.pdfgen.canvas import Canvas

from harness import WrongRun
from harness.jobs import Program, swarm_binary
from harness.plan import Plan
from harness.process import execute, recording_peak
from harness.runs import homes, scratch
from harness.table import AtMost, Row

_BRAINS = {
    "search.yaml": "Knowledge: {pdf: {Paths: book.pdf}}\nLayers: [{Research: {Knowledge: pdf}}]\n",
    "pass.yaml": "Layers: [{ChangeTaskFns: trim}]\n",
}
_WORDS = ["harbour", "ferry", "tide", "anchor", "rope", "north", "quay", "fog", "berth", "lamp"]
_LINES_ON_A_PAGE = 45


def _swarm(folder: Path, *arguments: str) -> tuple[float, float]:
    """Returns the median seconds and the highest peak in MiB, each run with no earlier state."""
    seconds, peaks = [], []
    for _ in range(3):
        with scratch() as home:
            command = recording_peak([swarm_binary(), *arguments], home / "peak")
            seconds.append(execute(command, homes(home), folder).wall_seconds)
            peaks.append(int((home / "peak").read_text()) / 1024)
    return median(seconds), max(peaks)


def _index_pdf(folder: Path, pages: int) -> tuple[float, float]:
    random = Random(0)
    book = Canvas(str(folder / "book.pdf"))
    for page in range(1, pages + 1):
        for line in range(_LINES_ON_A_PAGE):
            book.drawString(60, 780 - 15 * line, " ".join(random.choices(_WORDS, k=14)))
        book.drawString(60, 60, f"folio{page}")
        book.showPage()
    book.save()

    figures = _swarm(folder, "learn", "search.yaml")
    search = [swarm_binary(), "run", "search.yaml", f"folio{pages}"]
    # A layer that finds nothing gives back its task, which is that word alone.
    if f"\nfolio{pages}" not in execute(search, homes(folder), folder).stdout:
        raise WrongRun("swarm did not find the last page")
    return figures


def _pass_workbook(folder: Path, rows: int) -> tuple[float, float]:
    random = Random(0)
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["number", "opened", "amount", "task"])
    for number in range(1, rows + 1):
        opened = date(2026, 1, 1) + timedelta(days=number % 365)
        task = f"{' '.join(random.choices(_WORDS, k=12))} {number}"
        sheet.append([number, opened, number / 4, task])
    book.save(folder / "in.xlsx")

    figures = _swarm(folder, "batch", "pass.yaml", "in.xlsx", "--output", "out.xlsx")
    output = load_workbook(folder / "out.xlsx", read_only=True).worksheets[0]
    if output.max_row != rows + 1:
        raise WrongRun(f"swarm wrote {output.max_row} lines for {rows} rows")
    return figures


def _rows(name: str, size: int, work: Callable[[Path, int], tuple[float, float]]) -> list[Row]:
    def at(size: int) -> tuple[float, float]:
        with scratch() as folder:
            for file, text in _BRAINS.items():
                (folder / file).write_text(text)
            return work(folder, size)

    tenth_seconds, _ = at(max(1, size // 10))
    seconds, peak = at(size)
    return [
        Row(f"large: {size:,} {name} (s)", {Program.SWARM: seconds}),
        Row("large: times a tenth of them", {Program.SWARM: seconds / tenth_seconds}, AtMost(12)),
        Row("large: their peak memory (MiB)", {Program.SWARM: peak}, AtMost(1024)),
    ]


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    pdf = _rows("pages", plan.size(2_500), _index_pdf)
    return pdf + _rows("rows", plan.size(200_000), _pass_workbook)
