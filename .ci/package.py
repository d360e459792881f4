"""Packs the folder that `.ci/archive` has filled as an archive and as a wheel, beside that folder.

Usage: package.py FOLDER VERSION RUST_TARGET

The wheel holds no Python. Its one script is the binary, which pip, pipx and uv put on the PATH.
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

METADATA = """\
Metadata-Version: 2.4
Name: swarm-brain
Version: {version}
Summary: Makes several ordinary language models work as a team
License-Expression: MIT
License-File: LICENSE
Description-Content-Type: text/markdown

{readme}"""

WHEEL = """\
Wheel-Version: 1.0
Generator: swarm-brain
Root-Is-Purelib: false
Tag: py3-none-{tag}
"""


def platform_tag(rust_target: str) -> str:
    """Names the oldest system on which the binary runs, so that pip refuses it on an older one."""
    processor, _, system = rust_target.partition("-")
    is_arm = processor == "aarch64"
    if system == "unknown-linux-gnu":
        _, c_library = platform.libc_ver()
        return f"manylinux_{c_library.replace('.', '_')}_{processor}"
    if system == "apple-darwin":
        oldest = os.environ["MACOSX_DEPLOYMENT_TARGET"]
        return f"macosx_{oldest.replace('.', '_')}_{'arm64' if is_arm else processor}"
    if system == "pc-windows-msvc":
        return "win_arm64" if is_arm else "win_amd64"
    sys.exit(f"no wheel is made for {rust_target}; install it with cargo")


def make_archive(folder: Path, rust_target: str) -> Path:
    kind = "zip" if "windows" in rust_target else "gztar"
    return Path(shutil.make_archive(str(folder), kind, folder.parent, folder.name))


def make_wheel(folder: Path, version: str, tag: str) -> Path:
    name = f"swarm_brain-{version}"
    with tempfile.TemporaryDirectory() as contents:
        scripts = Path(contents, f"{name}.data", "scripts")
        scripts.mkdir(parents=True)
        (binary,) = folder.glob("swarm*")
        shutil.copy(binary, scripts)
        shutil.copytree(folder / "man", Path(contents, f"{name}.data", "data/share/man/man1"))

        about = Path(contents, f"{name}.dist-info")
        shutil.copytree(folder / "licences", about / "licenses/libraries")
        shutil.copy(folder / "LICENSE", about / "licenses")
        readme = (folder / "README.md").read_text(encoding="utf-8")
        (about / "METADATA").write_text(METADATA.format(version=version, readme=readme), "utf-8")
        (about / "WHEEL").write_text(WHEEL.format(tag=tag), "utf-8")

        pack = [sys.executable, "-m", "wheel", "pack", contents, "--dest-dir", str(folder.parent)]
        subprocess.run(pack, check=True, stdout=sys.stderr)
    return folder.with_name(f"{name}-py3-none-{tag}.whl")


def write_checksum(package: Path) -> None:
    """In the form that `sha256sum --check` reads."""
    with package.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    package.with_name(f"{package.name}.sha256").write_bytes(f"{digest}  {package.name}\n".encode())


def main() -> None:
    path, version, rust_target = sys.argv[1:]
    folder = Path(path).resolve()
    tag = platform_tag(rust_target)
    for package in (make_archive(folder, rust_target), make_wheel(folder, version, tag)):
        write_checksum(package)
        print(package)


if __name__ == "__main__":
    main()
