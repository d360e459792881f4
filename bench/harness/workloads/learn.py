"""How long a full-text index takes to build, refresh and search. LangGraph takes no part.

There are 10,000 files of 5 KB in 100 folders, of made-up words drawn by Zipf's law from 50,000. A
query is seven consecutive words of a file, one of which is planted there and stands nowhere else.
Its cost is the CPU time of `swarm batch` over 300 queries, less that over one, divided by 299.
"""

import json
from itertools import accumulate, product
from pathlib import Path
from random import Random

from harness import WrongRun
from harness.jobs import Program, swarm_binary
from harness.plan import Plan
from harness.process import Finished, execute
from harness.runs import homes, scratch
from harness.table import AtMost, Row

_BRAIN = "Knowledge: {docs: {Paths: [docs]}}\nLayers: [{Research: [{Knowledge: docs}]}]\n"
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtv" for vowel in "aeiou"]
_VOCABULARY = 50_000
_FOLDERS = 100
_FILE_WORDS = 715  # Six letters and a space each, which makes 5 KB.
_QUERY_WORDS = 7


def _write_files(docs: Path, files: int, queried: int) -> dict[str, str]:
    """Returns the query for each planted word."""
    random = Random(0)
    spellings = ["".join(syllables) for syllables in product(_SYLLABLES, repeat=3)]
    vocabulary = random.sample(spellings, _VOCABULARY)
    zipf = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
    chosen = set(random.sample(range(files), queried))
    queries = {}
    for number in range(files):
        words = random.choices(vocabulary, cum_weights=zipf, k=_FILE_WORDS)
        if number in chosen:
            planted = f"zo{vocabulary[number]}"  # No other word has a z.
            start = random.randrange(_FILE_WORDS - _QUERY_WORDS)
            words[start + _QUERY_WORDS // 2] = planted
            queries[planted] = " ".join(words[start : start + _QUERY_WORDS])
        folder = docs / str(number % _FOLDERS)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(" ".join(words) + "\n")
    return queries


def _swarm(folder: Path, *arguments: str) -> Finished:
    return execute([swarm_binary(), *arguments], homes(folder), folder)


def _search_seconds(folder: Path, queries: list[tuple[str, str]]) -> float:
    (folder / "queries.csv").write_text("task\n" + "".join(f"{query}\n" for _, query in queries))
    finished = _swarm(folder, "batch", "brain", "queries.csv")
    try:
        results = [json.loads(line)["results"][0] for line in finished.stdout.splitlines()]
    except (ValueError, LookupError, TypeError) as error:
        raise WrongRun(f"swarm batch printed something that cannot be read: {error!r}") from error
    if len(results) != len(queries):
        raise WrongRun(f"swarm batch gave {len(results)} rows instead of {len(queries)}")
    for (planted, query), result in zip(queries, results, strict=True):
        # A layer that finds nothing gives back its task, which holds the planted word too.
        if planted not in result or result.strip() == query:
            raise WrongRun(f"swarm batch did not find {planted!r}, but gave {result!r:.200}")
    return finished.cpu_seconds


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    files, queried = plan.size(10_000), plan.size(300)
    with scratch() as folder:
        queries = list(_write_files(folder / "brain" / "docs", files, queried).items())
        (folder / "brain" / "brain.yaml").write_text(_BRAIN)
        first = _swarm(folder, "learn", "brain").wall_seconds
        again = _swarm(folder, "learn", "brain").wall_seconds
        one, many = _search_seconds(folder, queries[:1]), _search_seconds(folder, queries)
    query_ms = (many - one) / (queried - 1) * 1000
    return [
        Row(f"learn: {files:,} files (s)", {Program.SWARM: first}, AtMost(30)),
        Row("learn: again, with no change (s)", {Program.SWARM: again}, AtMost(1)),
        Row("learn: CPU for a query (ms)", {Program.SWARM: query_ms}, AtMost(20)),
    ]
