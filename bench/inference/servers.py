"""Starts Ollama and llama.cpp's server on loopback, and asks them for replies."""

import json
import os
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, ClassVar

from harness import WrongRun
from harness.process import TIMEOUT, execute, free_port
from harness.runs import scratch
from inference import SLOTS, TEMPERATURE, THREADS, TOP_P
from inference.weights import EIGHT_BITS, Weights
from inference.workloads import PERSONA, WARM_UP, Reply

_HOST = "127.0.0.1"
_START_SECONDS = 120
# Their own top-k of 40 stays, since it makes their sampling cheaper.
_SAMPLING = {"temperature": TEMPERATURE, "top_p": TOP_P, "repeat_penalty": 1.0, "min_p": 0.0}


class Server(ABC):
    SETUPS: ClassVar[dict[str, list[str]]]
    """Ways to start it, of which any may be the fastest. The first is its default."""
    TAKES_SAMPLES: ClassVar[bool]
    """Whether one request can ask for several samples."""
    _HEALTH: ClassVar[str]

    def __init__(self, weights: Weights, slots: int = SLOTS, slot_tokens: int = 2048) -> None:
        self.model = weights.name_in_ollama
        self._weights = weights
        self._slots = slots
        self._slot_tokens = slot_tokens
        self._port = 0

    @property
    def address(self) -> str:
        return f"http://{_HOST}:{self._port}"

    @staticmethod
    @abstractmethod
    def version() -> str: ...

    @abstractmethod
    def ask(self, prompt: str, tokens: int, samples: int = 1) -> list[Reply]: ...

    @abstractmethod
    def _launch(self, setup: list[str]) -> tuple[list[str], dict[str, str]]:
        """The command and its environment."""

    @contextmanager
    def running(self, setup: str) -> Iterator[Path]:
        """A new process, so with empty caches, but with the model warm. Gives its log."""
        self._port = free_port()
        command, environment = self._launch(self.SETUPS[setup])
        with scratch() as folder, (folder / "log").open("wb") as log:
            process = subprocess.Popen(
                command,
                env={"HOME": str(folder), "PATH": os.defpath} | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                self._wait_for(process, folder / "log")
                self._warm_up(folder)
                yield folder / "log"
            finally:
                # The whole group, since Ollama runs the model in a child.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def _warm_up(self, folder: Path) -> None:
        self.ask(WARM_UP, 1)

    def _wait_for(self, process: subprocess.Popen[bytes], log: Path) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(WrongRun):
                self._request(self._HEALTH)
                return
            time.sleep(0.1)
        raise WrongRun(f"did not start\n{log.read_text(errors='replace')[-2000:]}")

    def _request(self, path: str, body: dict[str, object] | None = None) -> Any:
        connection = HTTPConnection(_HOST, self._port, timeout=TIMEOUT)
        try:
            if body is None:
                connection.request("GET", path)
            else:
                headers = {"Content-Type": "application/json"}
                connection.request("POST", path, json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        except (OSError, HTTPException) as error:
            raise WrongRun(f"did not answer {path}: {error!r}") from error
        finally:
            connection.close()
        if response.status != 200:
            raise WrongRun(f"answered {path} with HTTP {response.status}: {text:.500}")
        return json.loads(text)


def _chatml(prompt: str) -> str:
    """What the model's own template makes of the conversation."""
    return (
        f"<|im_start|>system\n{PERSONA}<|im_end|>\n"
        f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n"
    )


class Ollama(Server):
    SETUPS: ClassVar = {
        "defaults": [],
        "flash attention": ["OLLAMA_FLASH_ATTENTION=1"],
        "no flash attention": ["OLLAMA_FLASH_ATTENTION=0"],
    }
    TAKES_SAMPLES = False
    _HEALTH = "/api/version"

    @staticmethod
    def version() -> str:
        # The build of conda-forge does not know its own version.
        root = Path(os.environ["SWARM_TEST_OLLAMA"]).parents[1]
        return " ".join(package.stem for package in root.glob("conda-meta/ollama-*.json"))

    def _warm_up(self, folder: Path) -> None:
        if self._weights.format != EIGHT_BITS:
            (folder / "Modelfile").write_text(f"FROM {self._weights.file()}")
            command = [os.environ["SWARM_TEST_OLLAMA"], "create", self.model]
            environment = {"HOME": str(folder), "OLLAMA_HOST": self.address}
            if f"{self.model}:latest" not in str(self._request("/api/tags")):
                execute(command, environment, folder)
        super()._warm_up(folder)

    def _launch(self, setup: list[str]) -> tuple[list[str], dict[str, str]]:
        return [os.environ["SWARM_TEST_OLLAMA"], "serve"], {
            "OLLAMA_HOST": f"{_HOST}:{self._port}",
            "OLLAMA_MODELS": os.environ["OLLAMA_MODELS"],
            "OLLAMA_NUM_PARALLEL": str(self._slots),
            "OLLAMA_CONTEXT_LENGTH": str(self._slot_tokens),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",
            **dict(variable.split("=") for variable in setup),
        }

    def ask(self, prompt: str, tokens: int, samples: int = 1) -> list[Reply]:
        assert samples == 1
        options = _SAMPLING | {"num_predict": tokens, "num_thread": THREADS}
        body = {"model": self.model, "prompt": _chatml(prompt), "raw": True, "stream": False}
        answer = self._request("/api/generate", body | {"options": options})
        return [Reply(answer["prompt_eval_count"], answer.get("eval_count", 0))]


class LlamaCpp(Server):
    SETUPS: ClassVar = {
        "defaults": [],
        "no flash attention": ["-fa", "off"],
        "unified cache": ["-kvu", "--no-cache-idle-slots"],
        "unified cache, no flash attention": ["-kvu", "--no-cache-idle-slots", "-fa", "off"],
    }
    TAKES_SAMPLES = True
    _HEALTH = "/health"

    @staticmethod
    def version() -> str:
        source = Path(os.environ["SWARM_TEST_LLAMA"]).parents[2].name
        return f"llama.cpp from {source}, compiled for this processor"

    def _launch(self, setup: list[str]) -> tuple[list[str], dict[str, str]]:
        return [
            os.environ["SWARM_TEST_LLAMA"],
            *("--model", str(self._weights.file()), "--host", _HOST, "--port", str(self._port)),
            *("-np", str(self._slots), "-c", str(self._slots * self._slot_tokens)),
            *("-t", str(THREADS)),
            *setup,
        ], {}

    def ask(self, prompt: str, tokens: int, samples: int = 1) -> list[Reply]:
        # `n_cmpl` is the `n` of its OpenAI route. This route reports the counts of each sample.
        body = {"prompt": _chatml(prompt), "n_predict": tokens, "n_cmpl": samples}
        answer = self._request("/completion", body | _SAMPLING)
        answers = answer if isinstance(answer, list) else [answer]
        return [Reply(each["tokens_evaluated"], each["tokens_predicted"]) for each in answers]
