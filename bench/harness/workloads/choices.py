"""What it costs the embedded engine to score 77 choices, beside writing one of them.

SmolLM2-360M labels 33 messages, with and without `Confidence`. All prompts start with the list of
the choices. The time of a batch of one message is taken off, and with it the loading of the model
and the reading of that list, which both ways share. The model is fetched if it is not there.
"""

import json
import os
from itertools import product
from pathlib import Path

from harness import WrongRun
from harness.jobs import Program, swarm_binary
from harness.plan import Plan
from harness.process import execute
from harness.runs import scratch
from harness.table import AtMost, Row

_THINGS = [
    "card",
    "transfer",
    "top up",
    "cash",
    "refund",
    "pin",
    "app",
    "fee",
    "rate",
    "loan",
    "id",
]
_TROUBLES = ["lost", "late", "declined", "charged twice", "wrong amount", "not working", "pending"]
_PAIRS = list(product(_THINGS, _TROUBLES))
_CHOICES = [f"{thing} {trouble}".replace(" ", "_") for thing, trouble in _PAIRS]
_MESSAGES = [f"Hello, it seems that my {thing} is {trouble}." for thing, trouble in _PAIRS[::2]]
_SETTINGS = ("HOME", "SWARM_", "XDG_", "HF_", "SSL_")


def _seconds(folder: Path, messages: list[str], *, scores: bool) -> float:
    layer = {
        "NeuronModels": "local/HuggingFaceTB/SmolLM2-360M-Instruct",
        "Persona": f"Reply with the label of the message: {', '.join(_CHOICES)}.",
        "Choices": _CHOICES,
        "Temperature": 0,
        "Confidence": scores,
    }
    (folder / "brain.yaml").write_text(json.dumps({"Layers": [layer]}))
    (folder / "messages.txt").write_text("\n".join(messages))
    settings = {name: value for name, value in os.environ.items() if name.startswith(_SETTINGS)}
    command = [swarm_binary(), "batch", "brain.yaml", "messages.txt", "--no-history"]
    finished = execute(command, settings, folder)
    details = [json.loads(line)["details"][0] for line in finished.stdout.splitlines()]
    if sum(("confidence" in detail) == scores for detail in details) != len(messages):
        raise WrongRun("swarm did not give a result of the wanted kind for each message")
    return finished.wall_seconds


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    with scratch() as folder:
        _seconds(folder, _MESSAGES[:1], scores=False)
        writing, scoring = (
            _seconds(folder, _MESSAGES[:33], scores=scores)
            - _seconds(folder, _MESSAGES[:1], scores=scores)
            for scores in (False, True)
        )
    return [
        Row("choices: writing one of 77 (ms)", {Program.SWARM: writing / 32 * 1000}),
        Row("choices: scoring all 77 (ms)", {Program.SWARM: scoring / 32 * 1000}),
        Row("choices: scoring over writing", {Program.SWARM: scoring / writing}, AtMost(3)),
    ]
