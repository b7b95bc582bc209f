// Command leather runs LLM agents from a directory of resource files.
package main

import (
	"os"

	"leather/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
