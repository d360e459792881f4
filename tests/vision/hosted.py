"""A real Ollama with SmolVLM, and the binary that SWARM_BIN names, in throwaway folders."""

import contextlib
import os
import select
import socket
import subprocess
import time
from pathlib import Path

import httpx

PATIENCE = 300
SEEING, BLIND = "with-projector", "without-projector"
CHAT_FORMAT = '''
TEMPLATE """<|im_start|>{{ range .Messages }}
{{- if eq .Role "assistant" }}Assistant{{ else }}User{{ end }}: {{ .Content }}<end_of_utterance>
{{ end }}Assistant:"""
PARAMETER stop "<end_of_utterance>"
'''


def required_file(variable):
    path = Path(os.environ.get(variable, "")).resolve()
    if not path.is_file():
        raise RuntimeError(
            f'{variable} names no file. Run `.ci/peers install` and `eval "$(.ci/peers env)"`, '
            "and set SWARM_BIN to a built `swarm`, such as target/debug/swarm"
        )
    return path


BINARY = required_file("SWARM_BIN")
OLLAMA = required_file("SWARM_TEST_OLLAMA")
WEIGHTS = required_file("SWARM_TEST_VISION_WEIGHTS")
PROJECTOR = required_file("SWARM_TEST_VISION_PROJECTOR")


def execute(*command, env):
    return subprocess.run(
        command,
        env=env,
        cwd=env["HOME"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )


@contextlib.contextmanager
def running(*command, env, **streams):
    with subprocess.Popen(
        command, env=env, cwd=env["HOME"], stdin=subprocess.DEVNULL, encoding="utf-8", **streams
    ) as process:
        try:
            yield process
        finally:
            # Ollama ends its runners only if it is given the time.
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout=20)
            process.kill()


def comes_up(url, process):
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False).is_success
        time.sleep(0.1)
    return False


@contextlib.contextmanager
def ollama_with_models(folder):
    """Gives the address of a server of SEEING and BLIND, which have the same language model."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    env = {"HOME": str(folder), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    log_path, modelfile = folder / "ollama.log", folder / "Modelfile"
    with (
        log_path.open("w") as log,
        running(OLLAMA, "serve", env=env, stdout=log, stderr=log) as server,
    ):
        if not comes_up(url, server):
            raise RuntimeError(f"Ollama did not start:\n{log_path.read_text()}")
        for name, files in (SEEING, [WEIGHTS, PROJECTOR]), (BLIND, [WEIGHTS]):
            modelfile.write_text("".join(f'FROM "{file}"\n' for file in files) + CHAT_FORMAT)
            created = execute(OLLAMA, "create", name, "-f", modelfile, env=env)
            if created.returncode != 0:
                raise RuntimeError(f"cannot import {name}:\n{created.stderr}")
        yield url


@contextlib.contextmanager
def swarm_serving(brain, env):
    """Gives the server's address."""
    command = BINARY, "serve", brain, "--listen", "127.0.0.1:0"
    log_path = Path(env["HOME"], "swarm.log")
    with (
        log_path.open("w") as log,
        running(*command, env=env, stdout=subprocess.PIPE, stderr=log) as server,
    ):
        printed, _, _ = select.select([server.stdout], [], [], PATIENCE)
        url = server.stdout.readline().strip() if printed else ""
        if not url:
            raise RuntimeError(f"`swarm serve` did not start:\n{log_path.read_text()}")
        yield url
