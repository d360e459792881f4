"""The jobs: how each program is asked to do one, and what a correct run looks like."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from harness import BENCH
from harness.hosts import Fleet
from standin.model import SPLIT, reply

_DEFAULT_CALL_LIMIT = 10_000
_INSTANT = Fleet(slots=32)


class Program(StrEnum):
    SWARM = "swarm"
    LANGGRAPH = "langgraph"


def _paragraphs(stdout: str) -> list[str]:
    return stdout.removesuffix("\n").split("\n\n")


def _batch_results(stdout: str) -> list[str]:
    return [result for line in stdout.splitlines() for result in json.loads(line)["results"]]


@dataclass(frozen=True)
class Job:
    command: list[str]
    fleet: Fleet
    calls: list[list[str]]
    """The messages of each call that must be made, in any order."""
    results: list[str]
    read_results: Callable[[str], list[str]] = _paragraphs
    files: dict[str, str] = field(default_factory=dict)
    """Written to the folder that the command runs in."""


def swarm_binary() -> str:
    # Absolute, because jobs run in folders of their own.
    return os.path.realpath(os.environ["SWARM_BIN"])


def _swarm(verb: str, brain: str, argument: str) -> list[str]:
    return [swarm_binary(), verb, str(BENCH / "brains" / brain), argument]


def _command(program: Program, name: str, tasks: int, calls: int, *, history: bool) -> list[str]:
    if program is Program.LANGGRAPH:
        command = [sys.executable, str(BENCH / "peer" / f"{name}.py"), str(tasks)]
        return [*command, "checkpoints.db"] if history else command
    command = _swarm("run", name, str(tasks))
    if calls > _DEFAULT_CALL_LIMIT:
        command += ["--limit", f"calls={calls}"]
    return command if history else [*command, "--no-history"]


def wide(program: Program, tasks: int, *, history: bool) -> Job:
    split = f"{SPLIT}{tasks}"
    prompts = [f"Answer: {task}" for task in reply(split).splitlines()]
    calls = [[split], *(["You answer briefly.", prompt] for prompt in prompts)]
    return Job(
        _command(program, "wide", tasks, len(calls), history=history),
        _INSTANT,
        calls,
        results=[reply(prompt).upper() for prompt in prompts],
    )


def uneven(program: Program, tasks: int, seed: int, *, history: bool) -> Job:
    split = f"{SPLIT}{tasks}"
    drafts = [f"Draft: {task}" for task in reply(split).splitlines()]
    polishes = [f"Polish: {reply(draft)}" for draft in drafts]
    calls = [[prompt] for prompt in (split, *drafts, *polishes)]
    return Job(
        _command(program, "uneven", tasks, len(calls), history=history),
        Fleet(slots=2, slowdowns=(1, 1, 2, 4), seed=seed),
        calls,
        results=[reply(polish) for polish in polishes],
    )


def chain(length: int) -> Job:
    texts = ["start"]
    for _ in range(length):
        texts.append(reply(texts[-1]))
    layer = {"Prompt": "%%TASK%%", "Repeat": {"Max": length}}
    return Job(
        [swarm_binary(), "run", "chain.yaml", texts[0]],
        _INSTANT,
        calls=[[text] for text in texts[:-1]],
        results=texts[-1:],
        files={"chain.yaml": json.dumps({"Layers": [layer]})},
    )


def batch(rows: int) -> Job:
    tasks = [f"row {i}" for i in range(rows)]
    prompts = [f"Answer: {task}" for task in tasks]
    return Job(
        _swarm("batch", "rows", "rows.csv"),
        _INSTANT,
        calls=[[prompt] for prompt in prompts],
        results=[reply(prompt) for prompt in prompts],
        read_results=_batch_results,
        files={"rows.csv": "\n".join(["task", *tasks, ""])},
    )
