"""Which programs are measured, and at what size."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.jobs import Program


@dataclass(frozen=True)
class Plan:
    programs: frozenset[Program]
    smoke: bool

    def size(self, full: int) -> int:
        return max(full // 100, 8) if self.smoke else full

    def repeats(self, full: int) -> range:
        return range(1 if self.smoke else full)

    def each(self, measure: Callable[[Program], float]) -> dict[Program, float]:
        return {program: measure(program) for program in Program if program in self.programs}
