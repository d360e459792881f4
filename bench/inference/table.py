"""The table of figures, ratios, targets and verdicts."""

from dataclasses import dataclass, field
from enum import StrEnum

from harness.table import AtMost


class Engine(StrEnum):
    SWARM = "swarm"
    OLLAMA = "ollama"
    LLAMA_CPP = "llama.cpp"


_PEERS = (Engine.OLLAMA, Engine.LLAMA_CPP)


@dataclass(frozen=True)
class TimesOllama:
    """A bound on swarm's speed as a multiple of Ollama's."""

    times: float

    def __str__(self) -> str:
        return f">= {self.times:g} x ollama"

    def met(self, swarm: float, ollama: float | None) -> bool | None:
        return None if ollama is None else swarm >= self.times * ollama


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    target: TimesOllama | AtMost
    figures: dict[Engine, float] = field(default_factory=dict)
    forms: dict[Engine, str] = field(default_factory=dict)
    """How each peer reached its figure."""


def _cells(row: Row, judge: bool) -> list[str]:
    figures, swarm = row.figures, row.figures.get(Engine.SWARM)
    met = row.target.met(swarm, figures.get(Engine.OLLAMA)) if judge and swarm else None
    return [
        f"{row.name} ({row.unit})",
        *(f"{figures[engine]:.4g}" if engine in figures else "-" for engine in Engine),
        *(f"{swarm / figures[peer]:.2f}" if swarm and peer in figures else "-" for peer in _PEERS),
        str(row.target),
        {True: "met", False: "missed", None: "-"}[met],
    ]


def render(rows: list[Row], *, judge: bool) -> str:
    lines = [["measure", *Engine, *(f"x {peer}" for peer in _PEERS), "target", "verdict"]]
    lines += [_cells(row, judge) for row in rows if row.figures]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = zip("<>>>>><<", widths, strict=True)
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in sides)
    table = "\n".join(layout.format(*line).rstrip() for line in lines)
    forms = [f"{row.name} on {peer}: {form}" for row in rows for peer, form in row.forms.items()]
    return "\n".join([table, "", *forms]).rstrip()
