"""Wall time of `wide` with one task (so two calls), from start to exit; the median of seven.

Each program runs as it does by default: swarm with history, LangGraph with no checkpointer. A
first run, which is not counted, warms the file cache and creates swarm's store.
"""

from statistics import median

from harness import jobs
from harness.jobs import Program
from harness.plan import Plan
from harness.runs import run_in, scratch
from harness.table import Row, TimesLess


def measure(plan: Plan) -> list[Row]:
    def wall_ms(program: Program) -> float:
        job = jobs.wide(program, 1, history=program is Program.SWARM)
        with scratch() as folder:
            run_in(folder, job)
            runs = [run_in(folder, job) for _ in plan.repeats(7)]
        return median(finished.wall_seconds for finished, _ in runs) * 1000

    return [Row("start: one task, start to exit (ms)", plan.each(wall_ms), TimesLess(50))]
