"""The memory of `swarm serve`, and the time that it adds. LangGraph takes no part.

Each figure has a fresh server, with history, whose brain makes one call for each request to
/v1/chat/completions. No two requests are the same, and connections are kept alive.

- Streams: peak resident memory when 500 streams each wait for a call of 5 s. The run is wrong
  unless the host held all 500 calls at one moment.
- Added time: the median of 2,000 plain requests with an instant call, less the median of as many
  sent straight to the host. The two take turns, one request at a time, after 100 to warm up.
- Growth: resident memory after each fifth of 50,000 instant requests, eight at a time, half of
  them streamed.
"""

import json
import resource
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from statistics import median
from urllib.parse import urlsplit

from harness import BENCH, WrongRun
from harness.hosts import Fleet, Hosts, models_yaml
from harness.jobs import Program, swarm_binary
from harness.plan import Plan
from harness.process import Service, service
from harness.runs import homes, scratch, wrong_calls
from harness.table import AtMost, Row
from standin.model import Tally, reply

_BRAIN = "rows"
_PREFIX = "Answer: "  # What the brain's prompt puts before the task.
_AT_ONCE = 8
_SAMPLES = 5


def _text(body: bytes, *, stream: bool) -> str:
    if not stream:
        return str(json.loads(body)["choices"][0]["message"]["content"])
    *events, last = [line[6:] for line in body.splitlines() if line.startswith(b"data: ")]
    if last != b"[DONE]":
        raise ValueError("the stream has no [DONE]")
    choices = [choice for event in events for choice in json.loads(event)["choices"]]
    return "".join(choice["delta"].get("content") or "" for choice in choices)


class _Client(HTTPConnection):
    """Asking and reading are apart, so that one thread can have many requests open."""

    def __init__(self, url: str, calls: list[list[str]], prefix: str) -> None:
        super().__init__(urlsplit(url).netloc, timeout=60)
        self._calls, self._prefix = calls, prefix

    def ask(self, *, stream: bool) -> None:
        task = f"request {len(self._calls)}"
        self._calls.append([self._prefix + task])
        self._expected, self._stream = reply(self._prefix + task), stream
        body = {"model": _BRAIN, "messages": [{"role": "user", "content": task}], "stream": stream}
        headers = {"Content-Type": "application/json"}
        self.request("POST", "/v1/chat/completions", json.dumps(body).encode(), headers)

    def check_reply(self) -> None:
        response = self.getresponse()
        body = response.read()
        try:
            right = response.status == 200 and _text(body, stream=self._stream) == self._expected
        except (ValueError, LookupError, TypeError):
            right = False
        if not right:
            raise WrongRun(f"got {response.status} {body!r:.500} instead of {self._expected!r}")
        if response.will_close:
            raise WrongRun("a connection was not kept alive")

    def round_trip_ms(self) -> float:
        started = time.perf_counter()
        self.ask(stream=False)
        self.check_reply()
        return (time.perf_counter() - started) * 1000


@dataclass
class _Setup:
    server: Service
    hosts: Hosts
    cleanup: ExitStack
    calls: list[list[str]] = field(default_factory=list)

    def client(self, *, direct: bool = False) -> _Client:
        url = self.hosts.env["BENCH_URL_0"] if direct else self.server.stdout.strip()
        client = _Client(url, self.calls, "" if direct else _PREFIX)
        return self.cleanup.enter_context(closing(client))

    def check_calls(self) -> Tally:
        tally = self.hosts.stop()
        if fault := wrong_calls(self.calls, tally):
            raise WrongRun(f"swarm serve {fault}")
        return tally


@contextmanager
def _serving(fleet: Fleet) -> Iterator[_Setup]:
    command = [swarm_binary(), "serve", str(BENCH / "brains" / _BRAIN)]
    command += ["--listen", "127.0.0.1:0", "--models", "models.yaml"]
    with scratch() as folder, Hosts(fleet) as hosts, ExitStack() as cleanup:
        (folder / "models.yaml").write_text(models_yaml(fleet.slots))
        server = cleanup.enter_context(service(command, hosts.env | homes(folder), folder))
        try:
            yield _Setup(server, hosts, cleanup)
        except (OSError, HTTPException) as error:
            raise WrongRun(f"a request to swarm serve failed: {error!r}") from error


def _peak_mib(streams: int, delay: float) -> float:
    # The server has two sockets for each stream, and inherits this limit.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with _serving(Fleet(slots=streams, delay=delay)) as setup:
        clients = [setup.client() for _ in range(streams)]
        for client in clients:
            client.ask(stream=True)
        for client in clients:
            client.check_reply()
        tally = setup.check_calls()
        if tally.last_reply - tally.first_request >= 2 * delay:
            raise WrongRun(f"swarm serve did not have all {streams} calls open at once")
        return setup.server.mib("VmHWM")


def _added_ms(requests: int) -> float:
    warm_up = requests // 20 + 1
    with _serving(Fleet(slots=_AT_ONCE)) as setup:
        clients = setup.client(), setup.client(direct=True)
        pairs = [[client.round_trip_ms() for client in clients] for _ in range(warm_up + requests)]
        setup.check_calls()
    served, direct = map(median, zip(*pairs[warm_up:], strict=True))
    return float(served - direct)


def _resident_mib(requests: int) -> dict[int, float]:
    """By the number of requests so far."""
    samples = {}
    with _serving(Fleet(slots=_AT_ONCE)) as setup:
        clients = [setup.client() for _ in range(_AT_ONCE)]
        for sample in range(1, _SAMPLES + 1):
            while len(setup.calls) < requests * sample / _SAMPLES:
                for number, client in enumerate(clients):
                    client.ask(stream=number % 2 == 0)
                for client in clients:
                    client.check_reply()
            samples[len(setup.calls)] = setup.server.mib("VmRSS")
        setup.check_calls()
    return samples


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    streams = plan.size(500)
    peak = _peak_mib(streams, delay=2 if plan.smoke else 5)
    added = _added_ms(plan.size(2_000))
    resident = _resident_mib(plan.size(50_000))
    first, *_, last = resident.values()
    return [
        Row(f"serve: {streams} streams at once (MiB)", {Program.SWARM: peak}, AtMost(300)),
        Row("serve: time added to a call (ms)", {Program.SWARM: added}, AtMost(5)),
        *(
            Row(f"serve: after {requests:,} requests (MiB)", {Program.SWARM: mib})
            for requests, mib in resident.items()
        ),
        Row("serve: last over first", {Program.SWARM: last / first}, AtMost(1.1)),
    ]
