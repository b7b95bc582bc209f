package controllers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/fsx"
	"leather/internal/base/secret"
	"leather/mcp"
	"leather/reconciler"
)

const (
	// shellToolsRecheck is how often the file of a shell-mcp server is looked at.
	shellToolsRecheck = time.Second
	// shellToolsVariable names that file when no argument does.
	shellToolsVariable = "SHELL_MCP_CONFIG"
)

type mcpServers struct {
	*System
	mu     sync.Mutex
	byName map[string]*mcpServer
	// retiring holds, by name, a channel that is closed once the server last stopped is gone.
	retiring sync.Map
	closing  sync.WaitGroup
}

type mcpServer struct {
	*mcp.Server
	version string
	// toolsFile is the hash of the shell-tools.json that it was started on.
	toolsFile [sha256.Size]byte
	// withheld names the variables that its process does not inherit.
	withheld []string
}

// Reconcile keeps one connection, and replaces it when the spec or a
// shell-tools.json changes, or when its process has what has since become a secret.
func (c *mcpServers) Reconcile(p *reconciler.Pass, s *api.MCPServer) error {
	version := fmt.Sprint(s.UID, s.Generation, s.Triggers, s.Origin.BaseDir)
	c.mu.Lock()
	server := c.byName[s.Name]
	c.mu.Unlock()
	if err := c.mirrors.need(p, s); err != nil && server == nil || reconciler.Undecided(err) {
		return err
	} else if err != nil {
		return report(s, server.State()) // it is replaced, if need be, once the files are there
	}
	toolsFile, fault := c.shellTools(p, s)
	next := &mcpServer{version: version, toolsFile: toolsFile, withheld: c.secretsInherited(p, s)}
	exposed := func(name string) bool { return !slices.Contains(server.withheld, name) }
	switch {
	case server == nil || server.version != version || slices.ContainsFunc(next.withheld, exposed):
		server = c.replace(s, next)
	case server.toolsFile == toolsFile:
	case fault != "" && server.State().Connected:
		p.Degrade("LastGoodTools", "runs on its last good tools: %s", fault)
	default:
		server = c.replace(s, next)
	}
	return report(s, server.State())
}

func report(s *api.MCPServer, state mcp.State) error {
	status := &s.Status
	status.Server, status.PID, status.Restarts, status.Stderr, status.Tools = state.Name, state.PID, state.Restarts, state.Stderr, nil
	for _, tool := range state.Tools {
		status.Tools = append(status.Tools, tool.Name)
	}
	switch {
	case state.Connected || state.Reconnecting:
		return nil
	case state.Connecting:
		return &reconciler.NotReady{Reason: "Connecting", Message: "connecting", Starting: true}
	}
	return reconciler.Waiting("ConnectFailed", "%v", state.Err)
}

// replace starts a server once its predecessor's calls have ended and it is gone, as the two may want the same port or file.
func (c *mcpServers) replace(s *api.MCPServer, next *mcpServer) *mcpServer {
	spec, ref := s.Copy().(*api.MCPServer), s.Ref()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire(s.Name)
	gone, _ := c.retiring.Load(s.Name)
	next.Server = mcp.Keep(func(ctx context.Context) (mcp.Config, error) {
		if gone != nil {
			select {
			case <-gone.(chan struct{}):
			case <-ctx.Done():
				return mcp.Config{}, fmt.Errorf("the process that it replaces is still answering a call: %w", context.Cause(ctx))
			}
		}
		return tools.DialConfig(ctx, spec, c.opts.Secrets, next.withheld, c.opts.ChildEnv)
	}, func() { c.loop.RequeueDependants(ref) })
	c.byName[s.Name] = next
	return next
}

// secretsInherited returns the variables with leather's own secrets that a server's process would inherit.
func (c *mcpServers) secretsInherited(cat api.Catalog, s *api.MCPServer) []string {
	if s.Spec.Command == "" {
		return nil
	}
	names := append(tools.Withheld(cat), c.Settings().SecretVariables()...)
	return slices.DeleteFunc(names, func(name string) bool {
		_, named := s.Spec.Env[name]
		return named || os.Getenv(name) == ""
	})
}

// Stop closes the connection once its calls have ended.
func (c *mcpServers) Stop(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retire(name)
}

// retire is called with the lock held. The wait is bounded by the calls' own timeouts, and by the shutdown.
func (c *mcpServers) retire(name string) {
	old := c.byName[name]
	if old == nil {
		return
	}
	delete(c.byName, name)
	gone := make(chan struct{})
	earlier, _ := c.retiring.Swap(name, gone)
	c.closing.Go(func() {
		old.Close(context.Background())
		if earlier != nil {
			<-earlier.(chan struct{})
		}
		close(gone)
		c.retiring.CompareAndDelete(name, gone)
	})
}

func (c *mcpServers) close() {
	c.mu.Lock()
	for name := range c.byName {
		c.retire(name)
	}
	c.mu.Unlock()
	c.closing.Wait()
}

func (c *mcpServers) running(name string) *mcp.Server {
	c.mu.Lock()
	defer c.mu.Unlock()
	if server := c.byName[name]; server != nil {
		return server.Server
	}
	return nil
}

// shellTools returns the hash of the file that a shell-mcp server reads, and the first fault that would keep it from starting.
func (c *mcpServers) shellTools(p *reconciler.Pass, s *api.MCPServer) (hash [sha256.Size]byte, fault string) {
	words := append([]api.Value{{Text: s.Spec.Command}}, s.Spec.Args...)
	at := slices.IndexFunc(words, func(word api.Value) bool { return filepath.Base(word.Text) == "shell-mcp" })
	if at < 0 {
		return hash, ""
	}
	file := os.Getenv(shellToolsVariable)
	if at+1 < len(words) {
		file, _ = c.opts.Secrets.Value(p.Context(), words[at+1], s.Origin.BaseDir) // Connecting reports a secret that fails.
	} else if own, ok := s.Spec.Env[shellToolsVariable]; ok && own.Secret.IsZero() {
		file, _ = c.opts.Secrets.Value(p.Context(), own, s.Origin.BaseDir) // Only a secret can fail.
	}
	p.Again(shellToolsRecheck)
	path := secret.Path(s.Origin.BaseDir, cmp.Or(file, mcp.DefaultShellTools))
	data, err := fsx.ReadFile(path, mcp.MaxShellToolsMiB)
	if err != nil {
		return hash, err.Error()
	}
	problems := mcp.CheckShellTools(data)
	if i := slices.IndexFunc(problems, func(p mcp.ShellProblem) bool { return p.Fatal }); i >= 0 {
		fault = fmt.Sprintf("%s:%d: %s", path, problems[i].Line, problems[i].Message)
	}
	return sha256.Sum256(data), fault
}
