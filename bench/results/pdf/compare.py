"""Count how many of the words that both pypdf and pdfminer find in a PDF swarm finds too.

Words are compared as sets, in lower case and with ligatures resolved. swarm's time is that of the
whole process, so the first line gives its time for one word of plain text. pypdf's is that of the
reading alone, in a Python that is already running. Each is the median of 21.
"""

import argparse
import logging
import re
import subprocess
import unicodedata
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from pdfminer.high_level import extract_text
from pypdf import PdfReader


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower()))


def timed(read: Callable[[Path], str], file: Path) -> tuple[set[str], float]:
    """Returns the words and the milliseconds."""
    times = []
    for _ in range(21):
        start = perf_counter()
        text = read(file)
        times.append(perf_counter() - start)
    return words_in(text), median(times) * 1000


def read_with_pypdf(file: Path) -> str:
    return "\n".join(page.extract_text() for page in PdfReader(file).pages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("swarm", type=Path, help="the binary")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    logging.disable(logging.WARNING)
    with TemporaryDirectory() as folder:
        brain = Path(folder) / "pass.yaml"
        brain.write_text("Layers: [{Name: same}]\n")

        def read_with_swarm(file: Path) -> str:
            command = [arguments.swarm, "run", brain, "--no-history", "--file", file]
            return subprocess.run(command, capture_output=True, text=True, check=False).stdout

        word = Path(folder) / "word.txt"
        word.write_text("word")
        print(f"start and exit: {timed(read_with_swarm, word)[1]:.1f} ms")
        for file in arguments.files:
            of_pypdf, pypdf_time = timed(read_with_pypdf, file)
            wanted = of_pypdf & words_in(extract_text(file))
            ours, our_time = timed(read_with_swarm, file)
            times = f"{our_time:.1f} ms against {pypdf_time:.1f}"
            missed = " ".join(sorted(wanted - ours)[:10])
            print(f"{file.name}: {len(wanted & ours)} of {len(wanted)} words, {times}  {missed}")


if __name__ == "__main__":
    main()
