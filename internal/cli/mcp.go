package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
)

func mcpCommand(e *env) *cobra.Command {
	var paths []string
	status := &cobra.Command{
		Use:   "status",
		Short: "Show each MCP server's connection and number of tools",
		Long: "Show each MCP server's connection and number of tools, as the running leather serve has them.\n" +
			"With -f, or with no server running, each is started, asked and stopped again.",
		Args:        noArgsButFiles,
		Annotations: map[string]string{helpSettings: "mcp-servers-file state-dir"},
		RunE: e.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			stored, err := c.Resources(ctx)
			if err != nil {
				return err
			}
			if c.Offline() || len(paths) > 0 {
				return newProber(e).tryServers(ctx, stored, paths)
			}
			var rows []connection
			for _, obj := range stored.List(api.KindMCPServer) {
				if inUse(obj, false) {
					rows = append(rows, connectionOf(obj.(*api.MCPServer)))
				}
			}
			return printConnections(e.streams, e.secrets, rows)
		}),
	}
	addFileFlag(status, &paths, fileUsage)
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve agents over MCP, or look at the connections to MCP servers", RunE: needsSubcommand,
	}
	cmd.AddCommand(mcpServeCommand(e), status)
	return cmd
}

// connection is a row of mcp status.
type connection struct {
	name, state, detail string
	tools               int
}

const (
	connected = "connected"
	down      = "down"
)

func connectionOf(s *api.MCPServer) connection {
	switch ready := s.Status.Condition(api.Ready); {
	case api.IsSuspended(s):
		return connection{name: s.Name, state: "suspended"}
	case ready == nil:
		return connection{name: s.Name, state: down, detail: "it is starting"}
	case ready.Status != "True":
		return connection{name: s.Name, state: down, detail: ready.Message}
	}
	return connection{s.Name, connected, s.Status.Server, len(s.Status.Tools)}
}

func (p prober) tryServers(ctx context.Context, stored api.Set, paths []string) error {
	w, err := p.files.readWorkspace(ctx, paths, nil)
	if err != nil {
		return err
	}
	warnOfProblems(p.streams, w.toolProblems())
	w.stored = stored
	catalog := w.catalog(p.settings.Model(), "")
	runner, err := p.runtimes.quiet(catalog, nil)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("no answer within %s", probeTimeout))
	defer cancel()
	servers := catalog.List(api.KindMCPServer)
	if len(paths) > 0 {
		servers = w.declared.List(api.KindMCPServer)
	}
	rows := make([]connection, len(servers))
	var tries sync.WaitGroup
	for i, obj := range servers {
		tries.Go(func() {
			s := obj.(*api.MCPServer)
			if api.IsSuspended(s) {
				rows[i] = connectionOf(s)
			} else if state, err := runner.Connect(ctx, s); err != nil {
				rows[i] = connection{name: s.Name, state: down, detail: err.Error()}
			} else {
				rows[i] = connection{s.Name, connected, state.Name, len(state.Tools)}
			}
		})
	}
	tries.Wait()
	return printConnections(p.streams, p.secrets, rows)
}

func printConnections(streams *output.Streams, secrets *secret.Resolver, rows []connection) error {
	if len(rows) == 0 {
		fmt.Fprintln(streams.ErrOut, "No MCP servers are declared; give their files with -f.")
		return nil
	}
	t := output.NewTable("NAME", "STATE", "TOOLS", "DETAIL")
	for _, row := range rows {
		t.Add(row.name, row.state, strconv.Itoa(row.tools), secrets.Scrub(row.detail))
	}
	if err := t.Flush(streams.Out); err != nil {
		return err
	}
	if n := len(slices.DeleteFunc(rows, func(row connection) bool { return row.state != down })); n > 0 {
		return fmt.Errorf("cannot reach %s", output.Count(n, "MCP server"))
	}
	return nil
}
