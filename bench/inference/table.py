"""The table of figures, ratios, targets and verdicts."""

from dataclasses import dataclass, field
from enum import StrEnum

from harness.table import AtMost


class Engine(StrEnum):
    SWARM = "swarm"
    OLLAMA = "ollama"
    LLAMA_CPP = "llama.cpp"


@dataclass(frozen=True)
class Times:
    """A bound on swarm's speed, as a multiple of another."""

    times: float
    of: str = "the faster peer"

    def __str__(self) -> str:
        return f">= {self.times:g} x {self.of}"


@dataclass
class Row:
    name: str
    unit: str
    target: Times | AtMost
    figures: dict[Engine, float] = field(default_factory=dict)
    forms: dict[Engine, str] = field(default_factory=dict)
    """How each peer reached its figure."""
    own_baseline: float | None = None
    """Another figure of swarm's, which takes the place of the peers'."""

    def ratio(self) -> float | None:
        peers = [figure for engine, figure in self.figures.items() if engine is not Engine.SWARM]
        baseline = self.own_baseline or max(peers, default=None)
        swarm = self.figures.get(Engine.SWARM)
        return swarm / baseline if swarm and baseline else None

    def met(self) -> bool | None:
        if isinstance(self.target, AtMost):
            return self.target.met(self.figures[Engine.SWARM], None)
        ratio = self.ratio()
        return None if ratio is None else ratio >= self.target.times


def _cells(row: Row, judge: bool) -> list[str]:
    ratio = row.ratio()
    return [
        f"{row.name} ({row.unit})",
        *(f"{row.figures[engine]:.4g}" if engine in row.figures else "-" for engine in Engine),
        "-" if ratio is None else f"{ratio:.2f}",
        str(row.target),
        {True: "met", False: "missed", None: "-"}[row.met() if judge else None],
    ]


def render(rows: list[Row], *, judge: bool) -> str:
    lines = [["measure", *Engine, "ratio", "target", "verdict"]]
    lines += [_cells(row, judge) for row in rows if row.figures]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = zip("<>>>><<", widths, strict=True)
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in sides)
    table = "\n".join(layout.format(*line).rstrip() for line in lines)
    forms = [f"{row.name} on {peer}: {form}" for row in rows for peer, form in row.forms.items()]
    return "\n".join([table, "", *forms]).rstrip()
