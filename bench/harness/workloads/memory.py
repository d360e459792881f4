"""Peak resident memory of `wide`, from one run at each size.

swarm runs with history, at 2,000 and 100,000 tasks; LangGraph with no checkpointer, at 2,000.
"""

from harness import jobs
from harness.jobs import Program
from harness.plan import Plan
from harness.runs import peak_mib
from harness.table import AtMost, Row


def measure(plan: Plan) -> list[Row]:
    def peak(program: Program, tasks: int) -> float:
        return peak_mib(jobs.wide(program, tasks, history=program is Program.SWARM))

    few, many = plan.size(2_000), plan.size(100_000)
    rows = [Row(f"memory: {few:,} tasks (MiB)", plan.each(lambda program: peak(program, few)))]
    if Program.SWARM in plan.programs:
        figures = {Program.SWARM: peak(Program.SWARM, many)}
        rows.append(Row(f"memory: {many:,} tasks (MiB)", figures, AtMost(150)))
    return rows
