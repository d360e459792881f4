"""How near a run on unequal hosts comes to the shortest time possible.

Four replicas have two slots each and are slower by 1, 1, 2 and 4 times. One instant call fans out
to 96 tasks that pass two layers. A call's work is log-normal (median 60 ms, sigma 0.6) and follows
from the seed and the prompt, so both programs get the same. The floor is all the work divided by
all the capacity. The figure is the time from the first request to the last reply, as the hosts saw
it, over the floor; the median of five seeds. swarm runs with history, LangGraph with no
checkpointer.
"""

from statistics import median

from harness import jobs
from harness.jobs import Program
from harness.plan import Plan
from harness.runs import run
from harness.table import AtMost, Row


def measure(plan: Plan) -> list[Row]:
    def over_floor(program: Program, seed: int) -> float:
        job = jobs.uneven(program, plan.size(96), seed, history=program is Program.SWARM)
        _, tally = run(job)
        floor = tally.work / job.fleet.capacity
        return (tally.last_reply - tally.first_request) / floor

    seeds = plan.repeats(5)
    figures = plan.each(lambda program: median(over_floor(program, seed) for seed in seeds))
    return [Row("uneven: time over the floor", figures, AtMost(1.12))]
