package mcp

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/internal/base/version"
)

const shellUsage = `Usage: shell-mcp [FILE]

Offers the commands in FILE as MCP tools, on stdin and stdout.
FILE defaults to $SHELL_MCP_CONFIG, and then to ~/.leather/shell-tools.json.

  -v, --version   print the version
  -h, --help      print this help
`

// ShellMain is the shell-mcp command, given its arguments without the program's
// name. It serves until stdin ends and every request is answered, and returns
// the exit code.
func ShellMain(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	path := ""
	if len(args) > 0 {
		path = args[0]
	}
	switch path {
	case "--version", "-version", "-v", "version":
		fmt.Fprintln(stdout, "shell-mcp", version.Version())
		return 0
	}
	if slices.ContainsFunc(args, asksForHelp) {
		fmt.Fprint(stdout, shellUsage)
		return 0
	}
	if len(args) > 1 || strings.HasPrefix(path, "-") {
		fmt.Fprintf(stderr, "shell-mcp: expected one file, but got %q\n\n%s", args, shellUsage)
		return 2
	}
	path, data, err := readShellFile(cmp.Or(path, os.Getenv("SHELL_MCP_CONFIG"), DefaultShellTools))
	if err != nil {
		fmt.Fprintln(stderr, "shell-mcp:", err)
		return 1
	}
	file, problems := parseShellFile(data)
	for _, p := range problems {
		fmt.Fprintf(stderr, "shell-mcp: %s:%d: %s\n", path, p.Line, p.Message)
	}
	if file == nil {
		return 1
	}
	if err := serveShell(file, stdin, stdout); err != nil {
		fmt.Fprintln(stderr, "shell-mcp:", err)
		return 1
	}
	return 0
}

func asksForHelp(arg string) bool {
	return slices.Contains([]string{"--help", "-help", "--h", "-h"}, arg)
}

// readShellFile expands ~/ itself, since an MCPServer's arguments pass through no shell.
func readShellFile(path string) (expanded string, data []byte, err error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", nil, fmt.Errorf("find %s: %w", path, err)
		}
		path = filepath.Join(home, rest)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer f.Close()
	data, err = io.ReadAll(io.LimitReader(f, maxShellFileBytes+1))
	return path, data, err
}
