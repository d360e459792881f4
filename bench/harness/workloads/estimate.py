"""How near the estimate of `batch --rows 50` comes to the whole batch. LangGraph takes no part.

The 1,000 rows have log-normal lengths (median 40 words, sigma 1), and so uneven costs. They run on
the hosts of `uneven`, where a call's work is log-normal too, and nothing in a row tells how long it
will take. For each of ten seeds, which change the rows, the work and the sample, the estimate is
set against a run of all rows.
"""

import json
import math
import re
from dataclasses import dataclass
from random import Random

from harness import WrongRun
from harness.hosts import Fleet, Hosts
from harness.jobs import Program, swarm_binary
from harness.plan import Plan
from harness.process import Finished, execute
from harness.runs import homes, scratch
from harness.table import AtLeast, Row

_SLOWDOWNS = (1, 1, 2, 4)
_TOLERANCE = 0.25
_MODEL = {
    "API": "OpenAI",
    "Model": "stand-in",
    "BaseURL": [f"${{BENCH_URL_{replica}}}" for replica in range(len(_SLOWDOWNS))],
    "APIKey": "not-a-secret",
    "Concurrency": 2,
    "PromptCost": 100,
    "CompCost": 400,
}
_COST_AND_TIME = r".*cost ([\d.]+), ([\d.]+) s"


@dataclass(frozen=True)
class _Error:
    """Each is a share of the true figure."""

    cost: float
    time: float


def _figures(finished: Finished, start: str) -> tuple[float, float]:
    found = re.search(f"(?m)^{start}{_COST_AND_TIME}", finished.stderr)
    if found is None:
        raise WrongRun(f"swarm printed no line that starts with {start!r}: {finished.stderr}")
    return float(found[1]), float(found[2])


def _error(rows: int, seed: int) -> _Error:
    random = Random(seed)
    lengths = (math.ceil(random.lognormvariate(math.log(40), 1)) for _ in range(rows))
    tasks = [f"row {number}" + " word" * length for number, length in enumerate(lengths)]
    with scratch() as folder, Hosts(Fleet(2, _SLOWDOWNS, seed)) as hosts:
        (folder / "rows.txt").write_text("\n".join(tasks))
        (folder / "brain.yaml").write_text("Layers: [{Prompt: 'Answer: %%TASK%%'}]")
        (folder / "models.yaml").write_text(json.dumps([_MODEL]))
        command = [swarm_binary(), "batch", "brain.yaml", "rows.txt"]
        variables = hosts.env | homes(folder)
        sample = execute([*command, "--rows", "50", "--seed", str(seed)], variables, folder)
        whole = execute(command, variables, folder)
    estimated_cost, estimated_seconds = _figures(sample, "estimate")
    cost, _ = _figures(whole, "done")
    return _Error(abs(estimated_cost / cost - 1), abs(estimated_seconds / whole.wall_seconds - 1))


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    errors = [_error(plan.size(1000), seed) for seed in plan.repeats(10)]
    near = sum(max(error.cost, error.time) <= _TOLERANCE for error in errors)
    worst_time = 100 * max(error.time for error in errors)
    worst_cost = 100 * max(error.cost for error in errors)
    return [
        Row("estimate: seeds within 25% in time and cost", {Program.SWARM: near}, AtLeast(9)),
        Row("estimate: the worst error in time (%)", {Program.SWARM: worst_time}),
        Row("estimate: the worst error in cost (%)", {Program.SWARM: worst_cost}),
    ]
