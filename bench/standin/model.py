"""What the stand-in answers, how long that takes, and what it records."""

import hashlib
import math
import random
from dataclasses import dataclass

SPLIT = "Split: "
MEDIAN_WORK = 0.060
SIGMA = 0.6


def reply(prompt: str) -> str:
    """N lines for `Split: N`; otherwise a text that shows which prompt it answers."""
    if prompt.startswith(SPLIT):
        return "\n".join(f"item {i}" for i in range(int(prompt.removeprefix(SPLIT))))
    return f"re({prompt})"


def work(seed: int | None, delay: float, prompt: str) -> float:
    """Seconds that a call takes at full speed. Without a seed that is `delay`."""
    if prompt.startswith(SPLIT):
        return 0.0
    if seed is None:
        return delay
    return random.Random(f"{seed}:{prompt}").lognormvariate(math.log(MEDIAN_WORK), SIGMA)


def fingerprint(messages: list[str]) -> int:
    """Identifies a call. A sum of these identifies a run's calls, whatever their order."""
    return int.from_bytes(hashlib.blake2b("\0".join(messages).encode(), digest_size=8).digest())


@dataclass
class Tally:
    """What all the replicas saw together. Times are in seconds on one monotonic clock."""

    calls: int = 0
    refused: int = 0
    fingerprints: int = 0
    work: float = 0.0
    first_request: float = math.inf
    last_reply: float = -math.inf
