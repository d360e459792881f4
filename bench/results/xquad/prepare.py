"""Make a file of each paragraph of one language of XQuAD, and a table of its questions."""

import argparse
import csv
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="such as xquad.de.json")
    parser.add_argument("folder", type=Path, help="gets docs/ and questions.csv")
    arguments = parser.parse_args()

    articles = json.loads(arguments.source.read_text(encoding="utf-8"))["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    (arguments.folder / "docs").mkdir(parents=True, exist_ok=True)
    with (arguments.folder / "questions.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["task", "file", "answer"])
        for number, paragraph in enumerate(paragraphs):
            name = f"{number}.txt"
            (arguments.folder / "docs" / name).write_text(paragraph["context"], encoding="utf-8")
            for asked in paragraph["qas"]:
                table.writerow([asked["question"], name, asked["answers"][0]["text"]])


if __name__ == "__main__":
    main()
