"""An MCP server on the official Python package: on stdio, or on HTTP at a given port."""

import sys
from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("tides")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def get_tide(port: str, gauge: int | None = None, kind: Literal["high", "low"] = "high") -> str:
    """Get the tide."""
    if port == "Atlantis":
        raise ValueError("no such port")
    return f"{kind} water at {port}, gauge {gauge}"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
