"""brains/wide in LangGraph. Usage: wide.py TASKS [CHECKPOINT_FILE]

Replies are not streamed, which is ChatOpenAI's default and the cheaper way for it.
"""

import asyncio
import operator
import os
import sys
from typing import Annotated, TypedDict

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from langgraph.types import Send
from pydantic import SecretStr

SLOTS = 32

model = ChatOpenAI(
    model="stand-in", base_url=os.environ["BENCH_URL_0"], api_key=SecretStr("not-a-secret")
)


class State(TypedDict):
    goal: str
    tasks: list[str]
    results: Annotated[list[str], operator.add]


class Task(TypedDict):
    task: str


async def split(state: State) -> dict[str, list[str]]:
    reply = await model.ainvoke(f"Split: {state['goal']}")
    return {"tasks": reply.text.splitlines()}


async def fan_out(state: State) -> list[Send]:
    return [Send("answer", Task(task=task)) for task in state["tasks"]]


async def answer(state: Task) -> dict[str, list[str]]:
    reply = await model.ainvoke(
        [SystemMessage("You answer briefly."), HumanMessage(f"Answer: {state['task']}")]
    )
    return {"results": [reply.text.upper()]}


async def main(goal: str, checkpoint_file: str | None = None) -> None:
    graph = StateGraph(State)
    graph.add_node(split)
    graph.add_node(answer)
    graph.add_edge(START, "split")
    graph.add_conditional_edges("split", fan_out, ["answer"])

    start = State(goal=goal, tasks=[], results=[])
    config = RunnableConfig(max_concurrency=SLOTS, configurable={"thread_id": "bench"})
    if checkpoint_file is None:
        end = await graph.compile().ainvoke(start, config)
    else:
        # Imported here, so that runs without a checkpointer do not pay for loading it.
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        async with AsyncSqliteSaver.from_conn_string(checkpoint_file) as saver:
            end = await graph.compile(checkpointer=saver).ainvoke(start, config)
    print("\n\n".join(end["results"]))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
