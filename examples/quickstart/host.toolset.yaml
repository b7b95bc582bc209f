# Every tool of the MCP server "shell".
name: host
tools: ["shell__*"]
