"""Reads the manual: README.md and docs/*.md."""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]

FENCE = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    heading: str
    lead: str
    """The prose since the block or heading before."""
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    text, heading, end = read(page), "", 0
    for fence in FENCE.finditer(text):
        *before, lead = HEADING.split(text[end : fence.start()])
        heading, end = before[-1] if before else heading, fence.end()
        line = text.count("\n", 0, fence.start()) + 1
        yield Block(page, line, heading, lead, fence[1], textwrap.dedent(fence[2]))


def all_blocks(*languages):
    return [block for page in PAGES for block in blocks(page) if block.language in languages]


def commands(block):
    """The words of each command in a shell block, without comments and redirections."""
    for line in block.text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in lexer:
            if word in ("<", ">", ">>", ">&"):
                next(lexer)
            elif word in ("|", "||", "&", "&&", ";", "(", ")"):
                yield words
                words = []
            else:
                words.append(word)
        yield words


def prose(page):
    return FENCE.sub("", read(page))


def links(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    return re.findall(r"\]\(([^)\s]+)", text) + re.findall(r"(?m)^\[[^]]+\]: +(\S+)", text)


def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for heading in HEADING.findall(prose(page)):
        words = re.sub(r"\]\([^)]*\)", "", heading).lower()
        anchor = stem = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{stem}-{repeats}"
        found.add(anchor)
    return found
