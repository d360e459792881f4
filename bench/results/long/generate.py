"""Writes a long text with 50 planted facts, the start of it that fits a window of 2,048 tokens,
and a question for each fact. Usage: generate.py FOLDER [SEED]

Each village has five facts and each kind of fact ten villages, and the filler names both, so no
single word of a question points to its answer.
"""

import csv
import random
import sys
from pathlib import Path

CHARACTERS = 90_000
WINDOW_CHARACTERS = 8_000
VILLAGES = [
    f"{start}{end}" for start in ("Ash", "Elm", "Oak", "Fern", "Reed") for end in ("ford", "wick")
]
# What is stated, and how it is asked.
FACTS = [
    ("The mill at {} was built in the year {}.", "In which year did they build the mill at {}?"),
    ("The library of {} holds {} books.", "How many books are there in the library of {}?"),
    ("The bell of {} weighs {} kilograms.", "What is the weight of the bell of {}?"),
    ("The wall around {} is {} metres long.", "What is the length of the wall around {}?"),
    ("The orchard of {} has {} apple trees.", "How many trees grow in the orchard of {}?"),
]
PEOPLE = ["A carter", "The schoolteacher", "An old shepherd", "The baker", "A travelling painter"]
DEEDS = ["walked past", "rested beside", "made a sketch of", "asked the way to", "spoke fondly of"]
THINGS = ["mill", "library", "bell", "wall", "orchard", "bridge", "market", "chapel", "pond", "inn"]
ENDINGS = [
    "before the rain set in",
    "while the others were at supper",
    "on the way home from {}",
    "and then took the road to {}",
    "early on a cold and windy morning",
    "but did not stay there for long",
]


def filler(rng: random.Random) -> str:
    ending = rng.choice(ENDINGS).format(rng.choice(VILLAGES))
    return f"{rng.choice(PEOPLE)} {rng.choice(DEEDS)} the {rng.choice(THINGS)} {ending}."


def main() -> None:
    folder, rng = Path(sys.argv[1]), random.Random(int(sys.argv[2]) if sys.argv[2:] else 0)
    paragraphs: list[list[str]] = []
    while sum(len(sentence) + 1 for paragraph in paragraphs for sentence in paragraph) < CHARACTERS:
        paragraphs.append([filler(rng) for _ in range(rng.randint(4, 8))])
    pairs = [(village, fact) for village in VILLAGES for fact in FACTS]
    numbers, places = rng.sample(range(1100, 1900), len(pairs)), rng.sample(paragraphs, len(pairs))
    rows = [("question", "answer")]
    for (village, (fact, question)), number, paragraph in zip(pairs, numbers, places, strict=True):
        paragraph.insert(rng.randint(0, len(paragraph)), fact.format(village, number))
        rows.append((question.format(village), str(number)))

    text = "\n\n".join(map(" ".join, paragraphs))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "long.txt").write_text(text)
    (folder / "start.txt").write_text(text[: text.rindex(".", 0, WINDOW_CHARACTERS) + 1])
    with (folder / "questions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main()
