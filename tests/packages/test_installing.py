"""Installs what `.ci/archive` has put into the folder SWARM_PACKAGES, as users would.

The release workflow runs this on each system, so it must not assume Unix.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PACKAGES = Path(os.environ["SWARM_PACKAGES"]).resolve()
(WHEEL,) = PACKAGES.glob("*.whl")
(ARCHIVE,) = [*PACKAGES.glob("*.tar.gz"), *PACKAGES.glob("*.zip")]


class Installing(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.programs = self.root / "bin"
        self.env = {
            **os.environ,
            "SWARM_HOME": str(self.root / "home"),
            "PIPX_HOME": str(self.root / "pipx"),
            "PIPX_BIN_DIR": str(self.programs),
            "PIPX_MAN_DIR": str(self.root / "man"),
            "UV_TOOL_DIR": str(self.root / "uv"),
            "UV_TOOL_BIN_DIR": str(self.programs),
            "UV_CACHE_DIR": str(self.root / "cache"),
            "UV_PYTHON": sys.executable,
        }

    def output_of(self, *command):
        done = subprocess.run(
            command, cwd=self.root, env=self.env, capture_output=True, encoding="utf-8"
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def assert_works(self, folder):
        swarm = shutil.which("swarm", path=folder)
        self.assertIsNotNone(swarm)
        self.output_of(swarm, "test", "vote")

        # A learned model needs no download, and takes in a table, an index and the history.
        self.output_of(swarm, "new", "my brain", "--from", "fields")
        (self.root / "brain.yaml").write_text(
            "Knowledge: {past: {Examples: my brain/examples.csv}}\n"
            "Layers: [{NeuronModels: learned/past}]\n"
        )
        self.output_of(swarm, "batch", ".", "my brain/examples.csv", "--output", "out.xlsx")
        self.assertTrue((self.root / "out.xlsx").read_bytes().startswith(b"PK"))
        (run,) = json.loads(self.output_of(swarm, "runs", "--json"))
        self.assertEqual(run["status"], "done")

    def test_pipx_installs_the_wheel(self):
        self.output_of(sys.executable, "-m", "pipx", "install", WHEEL)
        self.assert_works(self.programs)

    def test_uv_installs_the_wheel(self):
        self.output_of(sys.executable, "-m", "uv", "tool", "install", "--offline", WHEEL)
        self.assert_works(self.programs)

    def test_the_archive_runs_where_it_is_unpacked(self):
        shutil.unpack_archive(ARCHIVE, self.root / "unpacked")
        (folder,) = (self.root / "unpacked").iterdir()
        self.assert_works(folder)
        self.assertIn("Permission", next(folder.glob("licences/luau*.txt")).read_text("utf-8"))

    def test_the_checksums_are_those_of_the_packages(self):
        for package in (WHEEL, ARCHIVE):
            digest = hashlib.sha256(package.read_bytes()).hexdigest()
            written = Path(f"{package}.sha256").read_text()
            self.assertEqual(written, f"{digest}  {package.name}\n")
