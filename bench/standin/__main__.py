"""Prints the replicas' addresses, serves until stdin closes, then prints the tally (all JSON)."""

import argparse
import asyncio
import json
import selectors
import sys
from dataclasses import asdict
from functools import partial

from standin.model import Tally
from standin.server import Connection, Replica


async def serve(slots: int, slowdowns: list[float], seed: int | None, delay: float) -> None:
    loop = asyncio.get_running_loop()
    tally = Tally()
    servers = [
        await loop.create_server(
            partial(Connection, Replica(slots, slowdown, seed, delay, tally)),
            "127.0.0.1",
            0,
            backlog=max(slots, 100),
        )
        for slowdown in slowdowns
    ]
    ports = [server.sockets[0].getsockname()[1] for server in servers]
    print(json.dumps([f"http://127.0.0.1:{port}/v1" for port in ports]), flush=True)
    await asyncio.to_thread(sys.stdin.read)
    print(json.dumps(asdict(tally)))


def precise_loop() -> asyncio.AbstractEventLoop:
    # epoll rounds timeouts up to a millisecond, which would lengthen every call.
    return asyncio.SelectorEventLoop(selectors.SelectSelector())


def main() -> None:
    parser = argparse.ArgumentParser(prog="standin", description=__doc__)
    parser.add_argument("slowdowns", type=float, nargs="+", help="one for each replica")
    parser.add_argument("--slots", type=int, required=True, help="calls at once on a replica")
    work = parser.add_mutually_exclusive_group()
    work.add_argument("--seed", type=int, help="of the calls' work, which is then log-normal")
    work.add_argument("--delay", type=float, default=0, help="seconds of work a call; default 0")
    args = parser.parse_args()
    with asyncio.Runner(loop_factory=precise_loop) as runner:
        runner.run(serve(args.slots, args.slowdowns, args.seed, args.delay))


if __name__ == "__main__":
    main()
