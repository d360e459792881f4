"""Reads which file of a Rust crate names an item of which other file.

A path is followed through re-exports to the file that defines its item.
A re-export alone is no import.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ModulePath = tuple[str, ...]

NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \br(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'""",
    re.DOTALL | re.VERBOSE,
)
UNIT_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE)
USE = re.compile(r"(pub(?:\([\w: ]+\))? )?\buse ([^;<]+);")
MODULE_OR_VISIBILITY = re.compile(r"\bmod \w+;|\bpub\(in [\w:]+\)")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


@dataclass
class Module:
    file: Path
    # What each name that a `use` brings in stands for, as it is written.
    names: dict[str, ModulePath] = field(default_factory=dict)
    # The paths that its own code uses.
    used: list[ModulePath] = field(default_factory=list)


def flattened(tree: str) -> Iterator[tuple[str, ModulePath]]:
    """Each name in a `use`, with its whole path."""
    prefixes: list[ModulePath] = [()]
    for written, mark in re.findall(r"([^{},]*)([{},]|$)", tree):
        original, _, alias = written.strip().partition(" as ")
        path = prefixes[-1] + tuple(segment for segment in original.split("::") if segment)
        if mark == "{":
            prefixes.append(path)
        elif original:
            path = path[:-1] if path[-1] == "self" else path
            yield alias or path[-1], path
        if mark == "}":
            prefixes.pop()


def read_module(file: Path) -> Module:
    code = UNIT_TESTS.sub("", NOT_CODE.sub("", file.read_text(encoding="utf-8")))
    body = MODULE_OR_VISIBILITY.sub("", USE.sub("", code))
    module = Module(file, used=[tuple(path.split("::")) for path in PATH.findall(body)])
    for visibility, tree in USE.findall(code):
        for name, path in flattened(tree):
            module.names[name] = path
            if not visibility or re.search(rf"\b{re.escape(name)}\b", body):
                module.used.append(path)
    return module


class Crate:
    def __init__(self, source: Path) -> None:
        self.source = source
        self.modules: dict[ModulePath, Module] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            is_its_folders = parts[-1] == "mod" or parts in [("lib",), ("main",)]
            self.modules[parts[:-1] if is_its_folders else parts] = read_module(file)

    def imports(self) -> dict[Path, set[Path]]:
        """The files that each file imports, all from the crate's `src`."""
        imports = {}
        for place, module in self.modules.items():
            homes = (self.home(place, path) for path in module.used if self.is_own(place, path[0]))
            files = {
                self.modules[home].file for home in homes if home is not None and home != place
            }
            imports[module.file.relative_to(self.source)] = {
                file.relative_to(self.source) for file in files
            }
        return imports

    def is_own(self, place: ModulePath, first: str) -> bool:
        return first in ("crate", "super", "self") or (*place, first) in self.modules

    def home(self, place: ModulePath, path: ModulePath) -> ModulePath | None:
        """The module that defines what a path names. None if that is another crate."""
        for position, segment in enumerate(path):
            if segment == "crate":
                place = ()
            elif segment == "super":
                place = place[:-1]
            elif (*place, segment) in self.modules:
                place = (*place, segment)
            elif brought_in := self.modules[place].names.get(segment):
                is_own = self.is_own(place, brought_in[0])
                return self.home(place, brought_in + path[position + 1 :]) if is_own else None
            elif segment != "self":
                break
        return place
