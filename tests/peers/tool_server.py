"""An MCP server, made with the official SDK, with one tool that works and three that go wrong.

With the argument PORT it serves streamable HTTP at http://127.0.0.1:PORT/mcp; with none, stdio.
"""

import asyncio
import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("tools", log_level="WARNING")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two whole numbers."""
    return a + b


@server.tool()
def fail() -> None:
    """Reports an error."""
    raise ToolError("no luck")  # The SDK hides the text of other exceptions from the client.


@server.tool()
def die() -> None:
    """Ends the server without an answer."""
    os._exit(1)


@server.tool()
async def hang() -> None:
    """Takes an hour to answer."""
    await asyncio.sleep(3600)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run("stdio")
