"""`swarm mcp`, against the client of the `mcp` package."""

import asyncio
import unittest

from mcp import Client, StdioServerParameters

from host import REFUSAL
from served import ANSWER, BINARY, BRAINS, PATIENCE, TASK, WithBrains

ARGUMENTS = {"task": TASK}


def text(result):
    return "".join(block.text for block in result.content)


class Negotiated(WithBrains, unittest.IsolatedAsyncioTestCase):
    """The client's default, which asks for the newest protocol and may fall back."""

    mode = "auto"

    def connect(self):
        server = StdioServerParameters(
            command=str(BINARY), args=["mcp", *BRAINS], env=self.env, cwd=self.folder
        )
        return Client(server, mode=self.mode, read_timeout_seconds=PATIENCE)

    async def test_list(self):
        async with self.connect() as client:
            tools = (await client.list_tools()).tools
        self.assertCountEqual([tool.name for tool in tools], BRAINS)
        for tool in tools:
            self.assertIn(f"The {tool.name} brain.", tool.description)
            self.assertEqual(tool.input_schema["required"], ["task"])
            self.assertEqual(tool.input_schema["properties"]["task"]["type"], "string")

    async def test_call(self):
        async with self.connect() as client:
            result = await client.call_tool("writer", ARGUMENTS)
        self.assertEqual((text(result), result.is_error), (ANSWER, False))
        self.assertEqual(self.statuses(), ["done"])

    async def test_failed_brain_is_an_error_result(self):
        async with self.connect() as client:
            result = await client.call_tool("failing", ARGUMENTS)
        self.assertTrue(result.is_error)
        self.assertIn(REFUSAL, text(result))
        self.assertEqual(self.statuses(), ["failed"])

    async def test_progress_comes_before_the_result(self):
        steps = []

        async def note(progress, total, message):
            steps.append(progress)
            self.host.release.set()  # Until then the run cannot end.

        async with self.connect() as client:
            result = await client.call_tool("slow", ARGUMENTS, progress_callback=note)
        self.assertFalse(result.is_error)
        self.assertEqual(steps, sorted(set(steps)), "progress must rise")

    async def test_cancelling_interrupts_the_run(self):
        async with self.connect() as client:
            call = asyncio.create_task(client.call_tool("slow", ARGUMENTS))
            self.assertTrue(await asyncio.to_thread(self.host.holding.wait, PATIENCE))
            self.assertEqual(self.statuses(), ["running"])
            call.cancel()
            # While still connected, since the end of the process would interrupt the run too.
            await asyncio.to_thread(self.assert_soon, self.statuses, ["interrupted"])
            self.assertEqual(text(await client.call_tool("writer", ARGUMENTS)), ANSWER)


class Handshake(Negotiated):
    """Clients that know only `initialize`."""

    mode = "legacy"
