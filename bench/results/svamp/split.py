"""Writes the 200 rows of SVAMP that are measured to `test.jsonl`, and the others to `train.jsonl`.

Usage: split.py SWARM SVAMP.json FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path


def measured_rows(program: str, source: str, folder: Path) -> set[int]:
    """Those that `swarm eval` takes, counted from 1."""
    brain = folder / "echo.yaml"
    marks = folder / "marks.jsonl"
    brain.write_text("Layers: [{ChangeTaskFns: trim}]\n")
    sample = ["--task", "Question", "--expect", "Answer", "--skip", "24", "--rows", "200"]
    command = [program, "eval", str(brain), source, *sample, "--no-history", "-o", str(marks)]
    subprocess.run(command, check=True, capture_output=True)
    return {json.loads(line)["row"] for line in marks.read_text().splitlines()}


def main() -> None:
    program, source, output = sys.argv[1:]
    folder = Path(output)
    folder.mkdir(parents=True, exist_ok=True)
    measured = measured_rows(program, source, folder)
    lines: dict[bool, list[str]] = {True: [], False: []}
    for number, row in enumerate(json.loads(Path(source).read_text()), start=1):
        line = {"task": f"{row['Body']} {row['Question']}", "answer": row["Answer"]}
        lines[number in measured].append(json.dumps(line) + "\n")
    (folder / "test.jsonl").write_text("".join(lines[True]))
    (folder / "train.jsonl").write_text("".join(lines[False]))


if __name__ == "__main__":
    main()
