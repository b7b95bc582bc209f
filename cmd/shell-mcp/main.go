// Command shell-mcp offers the commands in a shell-tools.json as MCP tools.
package main

import (
	"os"

	"leather/mcp"
)

func main() { os.Exit(mcp.ShellMain(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
