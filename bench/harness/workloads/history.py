"""`wide` with every call stored: swarm's history against LangGraph's SQLite checkpointer.

Each run starts with an empty store in the temporary folder (TMPDIR chooses the disk).
"""

from harness.plan import Plan
from harness.table import Row, TimesLess
from harness.workloads.wide import cpu_ms_a_call


def measure(plan: Plan) -> list[Row]:
    figures = plan.each(lambda program: cpu_ms_a_call(plan, program, history=True))
    return [Row("history: CPU a call (ms)", figures, TimesLess(15))]
