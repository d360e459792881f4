"""How long an update of a large table takes, and what a watch costs. LangGraph takes no part.

A plain batch of 100,000 rows writes a CSV file or a workbook. Then, three times, 10 new rows are
put in the middle of the input and `--update` is timed; the figure is the slowest. Each must make
exactly those 10 calls. A watch is left alone for a minute, on that table and on a folder of 10,000
files, and its share of a core is taken from the system's count.
"""

import csv
import os
import time
from pathlib import Path

from harness import BENCH, WrongRun
from harness.hosts import Fleet, Hosts
from harness.jobs import Job, Program, swarm_binary
from harness.plan import Plan
from harness.process import service
from harness.runs import homes, run_in, scratch
from harness.table import AtMost, Row
from standin.model import reply

_FLEET = Fleet(slots=32)
_NEW_ROWS = 10


def _command(source: str, output: str, *flags: str) -> list[str]:
    return [swarm_binary(), "batch", str(BENCH / "brains" / "rows"), source, "-o", output, *flags]


def _job(command: list[str], tasks: list[str]) -> Job:
    calls = [[f"Answer: {task}"] for task in tasks]
    return Job(command, _FLEET, calls, results=[], read_results=str.split)


def _write_input(path: Path, tasks: list[str]) -> None:
    """An update would wait a second for a file that has only just been written."""
    path.write_text("\n".join(["task", *tasks, ""]))
    a_while_ago = time.time() - 60
    os.utime(path, (a_while_ago, a_while_ago))


def _slowest_update(plan: Plan, folder: Path, output: str) -> float:
    tasks = [f"row {number}" for number in range(plan.size(100_000))]
    in_their_order = list(tasks)
    _write_input(folder / "rows.csv", tasks)
    run_in(folder, _job(_command("rows.csv", output), tasks))
    seconds = []
    for day in plan.repeats(3):
        new = [f"day {day} row {number}" for number in range(_NEW_ROWS)]
        tasks[len(tasks) // 2 : len(tasks) // 2] = new
        in_their_order += new
        _write_input(folder / "rows.csv", tasks)
        finished, _ = run_in(folder, _job(_command("rows.csv", output, "--update"), new))
        seconds.append(finished.wall_seconds)
    if f"the table has {len(tasks):,} rows" not in finished.stderr:
        raise WrongRun(f"the update has lost or gained rows: {finished.stderr}")
    if output.endswith(".csv"):
        with (folder / output).open(newline="") as file:
            results = [row["result"] for row in csv.DictReader(file)]
        if results != [reply(f"Answer: {task}") for task in in_their_order]:
            raise WrongRun("the updated table has wrong results")
    return max(seconds)


def _percent_of_a_core(plan: Plan, folder: Path, source: str, output: str) -> float:
    def is_watching(_: str) -> bool:
        return "Watching" in (folder / "stderr").read_text()

    idle_seconds = 2 if plan.smoke else 60
    command = _command(source, output, "--watch")
    with (
        Hosts(_FLEET) as hosts,
        service(command, hosts.env | homes(folder), folder, is_watching) as watch,
    ):
        before = watch.cpu_seconds()
        time.sleep(idle_seconds)
        return 100 * (watch.cpu_seconds() - before) / idle_seconds


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    files = plan.size(10_000)
    with scratch() as folder:
        of_csv = _slowest_update(plan, folder, "out.csv")
        on_table = _percent_of_a_core(plan, folder, "rows.csv", "out.csv")
    with scratch() as folder:
        of_workbook = _slowest_update(plan, folder, "out.xlsx")
    with scratch() as folder:
        (folder / "inbox").mkdir()
        for number in range(files):
            (folder / "inbox" / f"{number}.txt").write_text(f"file {number}")
        on_folder = _percent_of_a_core(plan, folder, "inbox", "out.csv")
    added = f"update: {_NEW_ROWS} rows more than {plan.size(100_000):,}"
    return [
        Row(f"{added}, CSV (s)", {Program.SWARM: of_csv}, AtMost(5)),
        Row(f"{added}, xlsx (s)", {Program.SWARM: of_workbook}, AtMost(5)),
        Row("update: idle watch of a table (% of a core)", {Program.SWARM: on_table}, AtMost(1)),
        Row(f"update: of {files:,} files (% of a core)", {Program.SWARM: on_folder}, AtMost(1)),
    ]
