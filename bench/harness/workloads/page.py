"""How fast the page is with a large history, in Chromium. LangGraph takes no part.

A batch of 100,000 rows is run by the command, and 100,000 runs of one short task by the server.
Each figure is the slowest of three, from the click or the key until the page shows the answer: the
batch's first rows, the one row that a search fits, and the oldest run, which is the only one with
its word.
"""

import json
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from playwright.sync_api import Page, sync_playwright

from harness import BENCH, WrongRun
from harness.hosts import Fleet, Hosts, models_yaml
from harness.jobs import Program, swarm_binary
from harness.plan import Plan
from harness.process import execute, service
from harness.runs import homes, scratch
from harness.table import AtMost, Row

_FLEET = Fleet(slots=32)
_CLIENTS = 8


def _ask(url: str, numbers: range) -> None:
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        for number in numbers:
            message = {"role": "user", "content": f"Please look at order n{number}x again"}
            body = json.dumps({"model": "rows", "messages": [message]})
            connection.request("POST", "/v1/chat/completions", body)
            response = connection.getresponse()
            if response.status != 200 or not response.read():
                raise WrongRun(f"a request got {response.status}")


def _seconds_until(page: Page, action: Callable[[], object], selector: str, text: str) -> float:
    """Until the first element that fits has this text. It is looked at in every frame."""
    shown = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
    started = time.perf_counter()
    action()
    page.wait_for_function(shown, arg=[selector, text])
    return time.perf_counter() - started


def _one_visit(page: Page, url: str, batch: str, turn: int) -> tuple[float, float, float]:
    page.goto("about:blank")
    cell = ".grid td.of-task"
    opening = _seconds_until(page, lambda: page.goto(f"{url}/#/runs/{batch}"), cell, "t0x")
    word = f"t{turn + 5}x"
    filtering = _seconds_until(page, lambda: page.fill("[type=search]", word), cell, word)
    _seconds_until(page, lambda: page.goto(f"{url}/#/runs"), ".runs li", "order")
    searching = _seconds_until(page, lambda: page.fill("[type=search]", "n0x"), ".runs li", "n0x")
    return opening, filtering, searching


def measure(plan: Plan) -> list[Row]:
    if Program.SWARM not in plan.programs:
        return []
    size = plan.size(100_000)
    brain = [str(BENCH / "brains" / "rows"), "--models", "models.yaml"]
    with scratch() as folder, Hosts(_FLEET) as hosts, sync_playwright() as playwright:
        env = hosts.env | homes(folder)
        (folder / "models.yaml").write_text(models_yaml(_FLEET.slots))
        tickets = (f"{n},The parcel t{n}x has not come though I paid for it" for n in range(size))
        (folder / "rows.csv").write_text("\n".join(["id,task", *tickets]))
        execute([swarm_binary(), "batch", *brain, "rows.csv", "-o", "out.csv"], env, folder)
        batch = json.loads(execute([swarm_binary(), "runs", "--json"], env, folder).stdout)[0]

        with service([swarm_binary(), "serve", *brain, "--listen=127.0.0.1:0"], env, folder) as up:
            url = up.stdout.strip()
            with ThreadPoolExecutor(_CLIENTS) as clients:
                shares = [range(client, size, _CLIENTS) for client in range(_CLIENTS)]
                list(clients.map(_ask, [url] * _CLIENTS, shares))
            chromium = shutil.which("chromium") or shutil.which("chromium-browser")
            with playwright.chromium.launch(executable_path=chromium) as browser:
                # The page's policy would refuse the function that watches it.
                page = browser.new_page(bypass_csp=True)
                visits = [_one_visit(page, url, batch["run"], turn) for turn in plan.repeats(3)]
    opening, filtering, searching = map(max, zip(*visits, strict=True))
    return [
        Row(f"page: open {size:,} rows (s)", {Program.SWARM: opening}, AtMost(1)),
        Row(f"page: filter {size:,} rows (s)", {Program.SWARM: filtering}, AtMost(0.3)),
        Row(f"page: search {size:,} runs (s)", {Program.SWARM: searching}, AtMost(0.3)),
    ]
