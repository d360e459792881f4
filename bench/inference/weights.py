"""The GGUF files that all engines run."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import WrongRun

EIGHT_BITS = "Q8_0"
FOUR_BITS = "Q4_0"
FORMATS = (EIGHT_BITS, FOUR_BITS, "Q4_K_M")


@dataclass(frozen=True)
class Weights:
    """A SmolLM2 of so many million weights, in one of llama.cpp's formats."""

    size: int
    format: str = EIGHT_BITS

    @property
    def name_in_ollama(self) -> str:
        """`.ci/peers` has imported those at eight bits."""
        return f"smol{self.size}" + ("" if self.format == EIGHT_BITS else f"-{self.format.lower()}")

    def file(self) -> Path:
        """Ollama's own at eight bits, from which llama.cpp makes the others."""
        store = Path(os.environ["OLLAMA_MODELS"])
        manifest = store / f"manifests/registry.ollama.ai/library/smol{self.size}/latest"
        layers = json.loads(manifest.read_text())["layers"]
        [digest] = (layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
        original = store / "blobs" / str(digest).replace(":", "-")
        if self.format == EIGHT_BITS:
            return original

        made = store.with_name(f"{self.name_in_ollama}.gguf")
        if not made.exists():
            program = Path(os.environ["SWARM_TEST_LLAMA"]).with_name("llama-quantize")
            part = made.with_suffix(".part")
            command = [str(program), "--allow-requantize", str(original), str(part), self.format]
            finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if finished.returncode != 0:
                raise WrongRun(f"cannot make {made}\n{finished.stderr[-2000:]}")
            part.rename(made)
        return made
