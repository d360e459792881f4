"""The table of figures, targets and verdicts."""

from dataclasses import dataclass

from harness.jobs import Program


@dataclass(frozen=True)
class AtMost:
    """A bound on swarm's own figure."""

    bound: float

    def __str__(self) -> str:
        return f"<= {self.bound:g}"

    def met(self, swarm: float, langgraph: float | None) -> bool | None:
        return swarm <= self.bound


@dataclass(frozen=True)
class AtLeast:
    """A bound on swarm's own figure, from below."""

    bound: float

    def __str__(self) -> str:
        return f">= {self.bound:g}"

    def met(self, swarm: float, langgraph: float | None) -> bool | None:
        return swarm >= self.bound


@dataclass(frozen=True)
class TimesLess:
    """A bound on swarm's figure as a share of LangGraph's."""

    times: int

    def __str__(self) -> str:
        return f"ratio <= 1/{self.times}"

    def met(self, swarm: float, langgraph: float | None) -> bool | None:
        return None if langgraph is None else swarm * self.times <= langgraph


@dataclass(frozen=True)
class Row:
    measure: str
    figures: dict[Program, float]
    target: AtMost | AtLeast | TimesLess | None = None


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _ratio(swarm: float | None, langgraph: float | None) -> str:
    # Noise can make a slope zero or negative, and then a ratio says nothing.
    if swarm is None or langgraph is None or min(swarm, langgraph) <= 0:
        return "-"
    return f"1/{langgraph / swarm:.1f}" if swarm < langgraph else f"{swarm / langgraph:.1f}"


def _cells(row: Row, judge: bool) -> list[str]:
    swarm, langgraph = row.figures.get(Program.SWARM), row.figures.get(Program.LANGGRAPH)
    met = None
    if judge and row.target is not None and swarm is not None and swarm > 0:
        met = row.target.met(swarm, langgraph)
    return [
        row.measure,
        _figure(swarm),
        _figure(langgraph),
        _ratio(swarm, langgraph),
        str(row.target or "-"),
        {True: "met", False: "missed", None: "-"}[met],
    ]


def render(rows: list[Row], *, judge: bool) -> str:
    lines = [["measure", "swarm", "LangGraph", "ratio", "target", "verdict"]]
    lines += [_cells(row, judge) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<>>><<", widths, strict=True))
    return "\n".join(layout.format(*line).rstrip() for line in lines)
