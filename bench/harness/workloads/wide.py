"""CPU a call, with nothing stored: swarm with --no-history, LangGraph with no checkpointer.

One call fans out to N instant calls on 32 slots, each with a persona and a function that changes
its result. The figure is the slope of user plus system CPU between one task and many, which
leaves out the cost of starting; it is the median of three. Many is 2,000 for LangGraph and 20,000
for swarm, whose runs are otherwise too short to give a steady slope.
"""

from statistics import median

from harness import jobs
from harness.jobs import Program
from harness.plan import Plan
from harness.runs import run
from harness.table import Row, TimesLess

MANY = {Program.SWARM: 20_000, Program.LANGGRAPH: 2_000}


def cpu_ms_a_call(plan: Plan, program: Program, *, history: bool) -> float:
    many = plan.size(MANY[program])

    def cpu_ms(tasks: int) -> float:
        finished, _ = run(jobs.wide(program, tasks, history=history))
        return finished.cpu_seconds * 1000

    return median((cpu_ms(many) - cpu_ms(1)) / (many - 1) for _ in plan.repeats(3))


def measure(plan: Plan) -> list[Row]:
    figures = plan.each(lambda program: cpu_ms_a_call(plan, program, history=False))
    return [Row("wide: CPU a call (ms)", figures, TimesLess(15))]
