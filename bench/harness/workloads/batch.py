"""Whether the memory of `swarm batch` grows with its input. LangGraph takes no part.

Peak resident memory for a CSV file of 10,000 rows and for one of 100,000, from one run each. A row
makes one instant call, history is on, and the output is JSON Lines.
"""

from harness import jobs
from harness.jobs import Program
from harness.plan import Plan
from harness.runs import peak_mib
from harness.table import AtMost, Row


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    few, many = plan.size(10_000), plan.size(100_000)
    small, large = peak_mib(jobs.batch(few)), peak_mib(jobs.batch(many))
    return [
        Row(f"batch: {few:,} rows (MiB)", {Program.SWARM: small}),
        Row(f"batch: {many:,} rows (MiB)", {Program.SWARM: large}),
        Row("batch: larger over smaller", {Program.SWARM: large / small}, AtMost(1.5)),
    ]
