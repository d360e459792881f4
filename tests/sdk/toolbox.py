"""The tools of the tool loop, and an MCP server that offers them over stdio."""

import json
import sys
from typing import NamedTuple

CITY = {"type": "string", "description": "Its name"}
PARAMETERS = {"type": "object", "properties": {"city": CITY}, "required": ["city"]}
TOOLS = [
    {"name": "cafes", "description": "Lists a city's cafés.", "parameters": PARAMETERS},
    {"name": "weather", "description": "Gives a city's weather.", "parameters": PARAMETERS},
]
FUNCTIONS = [{"type": "function", "function": tool} for tool in TOOLS]
SERVER = {"Command": [sys.executable, "-I", __file__]}


class Call(NamedTuple):
    id: str
    name: str
    arguments: dict

    def written(self):
        """The arguments as a model writes them, with spaces."""
        return json.dumps(self.arguments, ensure_ascii=False)


# The model says this and then makes both calls in one turn.
REMARK = "I will look it up."
CALLS = [
    Call("a1B2c3D4e", "cafes", {"city": "Kraków"}),
    Call("f5G6h7I8j", "weather", {"city": "Łódź"}),
]


def answer(name, arguments):
    """A tool's answer. It shows how the client read the call."""
    if isinstance(arguments, str):
        arguments = json.loads(arguments)
    return f'The {name} of "{arguments["city"]}":\nfine'


def result(method, params):
    match method:
        case "initialize":
            return {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "toolbox", "version": "1"},
            }
        case "tools/list":
            tools = [dict(tool) for tool in TOOLS]
            for tool in tools:
                tool["inputSchema"] = tool.pop("parameters")
            return {"tools": tools}
        case "tools/call":
            text = answer(params["name"], params["arguments"])
            return {"content": [{"type": "text", "text": text}]}
    return None


def serve():
    for request in map(json.loads, sys.stdin.buffer):
        if "id" not in request:
            continue
        found = result(request["method"], request.get("params"))
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        reply = {"result": found} if found else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    serve()
