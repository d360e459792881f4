"""Fails if a folder imports one above it, or if files import each other in a circle.

The order of each crate's folders is in `folders.toml`.
"""

import graphlib
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from rust_modules import Crate

Imports = dict[Path, set[Path]]
HERE = Path(__file__).parent


def level_of(file: Path, order: list[str]) -> int | None:
    """The position of the longest entry that holds the file. `.` holds those directly in `src`."""
    for holder in [file, *file.parents]:
        if holder.as_posix() in order and (holder != Path() or len(file.parts) == 1):
            return order.index(holder.as_posix())
    return None


def upward_imports(imports: Imports, order: list[str]) -> Iterator[str]:
    for file, imported in imports.items():
        level = level_of(file, order)
        if level is None:
            yield f"{file} is in a folder that has no place in folders.toml"
            continue
        for other in sorted(imported):
            other_level = level_of(other, order)
            if other_level is not None and other_level < level:
                upper, lower = order[other_level], order[level]
                yield f"{file} imports {other}, but `{upper}` is above `{lower}`"


def circles(imports: Imports) -> Iterator[str]:
    left = {file: set(imported) for file, imported in imports.items()}
    while True:
        try:
            graphlib.TopologicalSorter(
                {file: sorted(imported) for file, imported in left.items()}
            ).prepare()
            return
        except graphlib.CycleError as error:
            circle: list[Path] = error.args[1][::-1]
            left[circle[0]].remove(circle[1])
            yield "a circle of imports: " + " -> ".join(map(str, circle))


def faults(source: Path, order: list[str]) -> list[str]:
    imports = Crate(source).imports()
    return [*upward_imports(imports, order), *circles(imports)]


def main() -> int:
    orders = tomllib.loads((HERE / "folders.toml").read_text(encoding="utf-8"))
    count = 0
    for source in sorted((HERE / "../../crates").glob("*/src")):
        crate = source.parent.name
        for fault in faults(source, orders.get(crate, ["."])):
            print(f"{crate}: {fault}", file=sys.stderr)
            count += 1
    return min(count, 1)


if __name__ == "__main__":
    sys.exit(main())
