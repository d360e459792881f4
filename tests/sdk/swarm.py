"""Runs the binary that SWARM_BIN names, on a throwaway brain in a throwaway home."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

BINARY = Path(os.environ.get("SWARM_BIN", "")).resolve()
if not BINARY.is_file():
    raise RuntimeError("set SWARM_BIN to a built `swarm`, such as target/debug/swarm")


def run(entry, layers, task, files=(), **keys):
    """The record that `swarm run --json` prints. `keys` are further keys of the brain."""
    with tempfile.TemporaryDirectory() as folder:
        brain = Path(folder, "brain")
        brain.mkdir()
        (brain / "models.yaml").write_text(json.dumps([entry]))
        definition = {"Brain": "Compared", "Layers": layers, **keys}
        (brain / "brain.yaml").write_text(json.dumps(definition))
        done = subprocess.run(
            [BINARY, "run", brain, task, "--json", *(f"--file={file}" for file in files)],
            env={"HOME": folder, "SWARM_HOME": str(Path(folder, "home"))},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=20,
        )
    if done.returncode != 0:
        raise AssertionError(f"swarm exited with {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)
