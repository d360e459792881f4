"""brains/uneven in LangGraph. Usage: uneven.py TASKS

Calls go to the replicas in round robin, and each replica has its own cap, so a slow one holds
up no other. One node does both layers: as two steps of the graph, every draft would have to
end before any polishing began.
"""

import asyncio
import itertools
import operator
import os
import sys
from typing import Annotated, TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from langgraph.types import Send
from pydantic import SecretStr

REPLICAS = 4
SLOTS = 2

models = [
    ChatOpenAI(
        model="stand-in", base_url=os.environ[f"BENCH_URL_{i}"], api_key=SecretStr("not-a-secret")
    )
    for i in range(REPLICAS)
]
turns = itertools.cycle([(model, asyncio.Semaphore(SLOTS)) for model in models])


class State(TypedDict):
    goal: str
    tasks: list[str]
    results: Annotated[list[str], operator.add]


class Task(TypedDict):
    task: str


async def ask(prompt: str) -> str:
    model, slots = next(turns)
    async with slots:
        return (await model.ainvoke(prompt)).text


async def split(state: State) -> dict[str, list[str]]:
    return {"tasks": (await ask(f"Split: {state['goal']}")).splitlines()}


async def fan_out(state: State) -> list[Send]:
    return [Send("write", Task(task=task)) for task in state["tasks"]]


async def write(state: Task) -> dict[str, list[str]]:
    draft = await ask(f"Draft: {state['task']}")
    return {"results": [await ask(f"Polish: {draft}")]}


async def main(goal: str) -> None:
    graph = StateGraph(State)
    graph.add_node(split)
    graph.add_node(write)
    graph.add_edge(START, "split")
    graph.add_conditional_edges("split", fan_out, ["write"])

    end = await graph.compile().ainvoke(State(goal=goal, tasks=[], results=[]))
    print("\n\n".join(end["results"]))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
