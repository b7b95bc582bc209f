package api

import (
	"cmp"
	"strings"
)

// MCPServer is a live connection to a Model Context Protocol server.
type MCPServer = Resource[MCPServerSpec, MCPServerStatus]

// MCPServerSpec is a program to start or an address to dial.
type MCPServerSpec struct {
	Command      string           `json:"command,omitempty" doc:"The program to start, with no shell."`
	Args         []Value          `json:"args,omitempty" doc:"Its arguments, each text or a secret."`
	Env          map[string]Value `json:"env,omitempty" doc:"Added to its environment, which otherwise lacks model keys, webhook secrets and the API token."`
	WorkDir      string           `json:"workDir,omitempty" doc:"Where the program runs. Default: the directory that its relative paths start at."`
	URL          Value            `json:"url,omitzero" doc:"The address of a server that is already running."`
	Headers      map[string]Value `json:"headers,omitempty" doc:"Request headers, with url."`
	Transport    string           `json:"transport,omitempty" enum:"stdio|http|sse" doc:"Default: stdio with command, and streamable http with url."`
	Instructions string           `json:"instructions,omitempty" doc:"Added to the system prompt of an agent that has its tools, after the server's own instructions."`
	Suspension
}

// MCPServerStatus is the state of the connection.
type MCPServerStatus struct {
	Status
	Server   string   `json:"server,omitempty" doc:"The name and version that the server gives."`
	PID      int      `json:"pid,omitempty" doc:"The process, for stdio."`
	Tools    []string `json:"tools,omitempty" doc:"The tools that it lists."`
	Restarts int      `json:"restarts" doc:"Reconnections since leather started it."`
	Stderr   []string `json:"stderr,omitempty" doc:"The last lines that it wrote to stderr, as of its last start or end."`
}

func (s *MCPServerSpec) validate(c *checker) {
	c.oneOf("command", s.Command != "", "url", !s.URL.IsZero())
	c.url("spec.url", s.URL.Text)
	if s.Command != "" {
		c.unused("spec", "command", use{"headers", len(s.Headers) > 0}, use{"transport", s.Transport == "http" || s.Transport == "sse"})
	} else {
		c.unused("spec", "url", use{"args", len(s.Args) > 0}, use{"env", len(s.Env) > 0}, use{"workDir", s.WorkDir != ""},
			use{"transport", s.Transport == "stdio" && !s.URL.IsZero()})
	}
}

func (s *MCPServerStatus) stop() { s.PID = 0 }

var mcpServerKind = &Kind{
	Name: KindMCPServer, make: func() Named { return new(MCPServer) },
	Doc:      "A live connection to a Model Context Protocol server.",
	Restarts: true,
	Columns: []Column{
		countColumn("TOOLS", func(s *MCPServer) int { return len(s.Status.Tools) }),
		countColumn("RESTARTS", func(s *MCPServer) int { return s.Status.Restarts }),
		column("TARGET", func(s *MCPServer) string { return cmp.Or(s.Spec.Command, s.Spec.URL.String()) }),
		wide(countColumn("PID", func(s *MCPServer) int { return s.Status.PID })),
		wide(column("NAMES", func(s *MCPServer) string { return strings.Join(s.Status.Tools, ",") })),
	},
}
