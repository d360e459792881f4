"""What the processor is, and how fast it reads memory."""

import mmap
import platform
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from inference import THREADS

_NOTABLE = ("avx2", "avx_vnni", "avx512f", "avx512_vnni", "amx_int8", "asimddp", "i8mm")
_BYTES_OF_EACH_READER = 512 << 20
_PASSES = 40


def processor() -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {field.strip(): value.strip() for field, _, value in lines}
    present = facts.get("flags", facts.get("Features", "")).split()
    notable = ", ".join(name for name in _NOTABLE if name in present)
    return f"{facts.get('model name', platform.machine())} ({notable})"


def _read(_: int) -> float:
    memory = mmap.mmap(-1, _BYTES_OF_EACH_READER, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_HUGEPAGE)
    while memory.tell() < len(memory):
        memory.write(b"x" * (1 << 20))
    speeds = []
    for _ in range(_PASSES):
        started = time.perf_counter()
        memory.find(b"y", 0)  # The C library's search for one byte is as fast as memory.
        speeds.append(len(memory) / (time.perf_counter() - started))
    return median(speeds)


def memory_bandwidth() -> float:
    """Bytes a second, while each CPU reads far more than a cache holds."""
    with ProcessPoolExecutor(THREADS) as readers:
        return sum(readers.map(_read, range(THREADS)))
