"""The commands, flags, files and headings that the manual names all exist."""

import re
import unittest
from functools import cache
from itertools import dropwhile
from urllib.parse import unquote

from desk import Desk
from pages import PAGES, ROOT, all_blocks, anchors, commands, links


@cache
def listed(*command):
    """The subcommands and the flags in a command's `--help`."""
    with Desk() as desk:
        text = desk.swarm(*command, "--help").stdout
    section = re.search(r"(?m)^Commands:\n((?: .*\n)+)", text)
    subcommands = re.findall(r"(?m)^  (\w\S*)", section[1]) if section else []
    flags = re.findall(r"(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)", text)
    return subcommands, {flag for pair in flags for flag in pair}


def arguments(words):
    """What a command passes to `swarm`, or None if it runs something else."""
    match list(dropwhile(re.compile(r"\w+=").match, words)):
        case [program, *rest] if program.split("/")[-1] == "swarm":
            return rest
        case ["cargo", "run", *rest] if "--" in rest and "--example" not in rest:
            return rest[rest.index("--") + 1 :]
    return None


def unknown(words):
    command = ()
    for word in words:
        subcommands, flags = listed(*command)
        if re.match(r"--?[a-zA-Z]", word):
            if word.partition("=")[0] not in flags:
                yield word
        elif word in subcommands:
            command += (word,)
        elif subcommands:
            yield word


class Names(unittest.TestCase):
    def test_commands_and_flags_are_in_the_help(self):
        lines = [
            (block, words)
            for block in all_blocks("sh", "bash", "shell")
            for words in map(arguments, commands(block))
            if words is not None
        ]
        self.assertGreater(len(lines), 40)
        for block, words in lines:
            with self.subTest(f"{block}: swarm {' '.join(words)}"):
                self.assertEqual(list(unknown(words)), [])

    def test_an_unknown_command_or_flag_is_found(self):
        self.assertEqual(list(unknown(["walk"])), ["walk"])
        self.assertEqual(list(unknown(["models", "fletch"])), ["fletch"])
        self.assertEqual(list(unknown(["run", "b", "-f", "x", "--output=y"])), ["--output=y"])

    def test_relative_links_lead_somewhere(self):
        found = [(page, link) for page in [*PAGES, "ARCHITECTURE.md"] for link in links(page)]
        self.assertGreater(len(found), 100)
        for page, link in found:
            if re.match(r"[a-z]+:", link):
                continue
            with self.subTest(f"{page}: {link}"):
                name, _, anchor = unquote(link).partition("#")
                target = (ROOT / page).parent / name if name else ROOT / page
                self.assertTrue(target.exists(), "no such file")
                if anchor:
                    self.assertIn(anchor, anchors(target))
