"""An MCP server on the Python SDK. It serves HTTP on the listening socket that is file descriptor 3."""

import socket
import sys

import uvicorn
from mcp.server.fastmcp import FastMCP

server = FastMCP("python", json_response=sys.argv[1] == "json")


@server.tool()
def echo(text: str) -> str:
    """Return the text."""
    return text


config = uvicorn.Config(server.streamable_http_app(), log_level="warning")
uvicorn.Server(config).run(sockets=[socket.socket(fileno=3)])
