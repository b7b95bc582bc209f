package controllers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent/mcppool"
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

type mcpServerController struct {
	servers *mcppool.Pool
	secrets *secret.Resolver
	mirrors *mirrors
	// toolsHashes holds, by name, the hash of the shell-tools.json that each server was started on.
	toolsHashes sync.Map
}

func newMCPServerController(m *Manager) *mcpServerController {
	return &mcpServerController{servers: m.deps.MCPServers, secrets: m.deps.Secrets, mirrors: m.mirrors}
}

// Reconcile keeps one connection, and replaces it when the spec or a
// shell-tools.json changes, or when its process has what has since become a secret.
func (c *mcpServerController) Reconcile(p *reconciler.Pass, s *api.MCPServer) error {
	server := c.servers.Get(s.Name)
	// A server that runs is left alone until the files are there.
	err := c.mirrors.checkFiles(p, s)
	if err == nil {
		server = c.ensure(p, s, server)
	} else if server == nil || reconciler.Undecided(err) {
		return err
	}
	return reportConnection(s, server.State())
}

// Stop closes the connection once its calls have ended.
func (c *mcpServerController) Stop(name string) {
	c.servers.Stop(name)
	c.toolsHashes.Delete(name)
}

// ensure returns the server that is to take calls. running may be nil.
func (c *mcpServerController) ensure(p *reconciler.Pass, s *api.MCPServer, running *mcp.Server) *mcp.Server {
	version := func(toolsHash any) string {
		return fmt.Sprint(s.UID, s.Generation, s.Triggers, s.Origin.BaseDir, toolsHash)
	}
	hash, fault := c.readShellTools(p, s)
	lastHash, _ := c.toolsHashes.Load(s.Name)
	editIsBroken := fault != "" && hash != lastHash
	if editIsBroken && c.servers.IsCurrent(p, s, version(lastHash)) && running.State().Connected {
		p.Degrade("LastGoodTools", "runs on its last good tools: %s", fault)
		return running
	}
	c.toolsHashes.Store(s.Name, hash)
	return c.servers.Ensure(p, s, version(hash))
}

func reportConnection(s *api.MCPServer, state mcp.State) error {
	status := &s.Status
	status.Server, status.PID, status.Restarts, status.Stderr = state.Name, state.PID, state.Restarts, state.Stderr
	status.Tools = nil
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

// readShellTools returns the hash of the file that a shell-mcp server reads,
// and the first fault that would keep it from starting. Both are empty for any other server.
func (c *mcpServerController) readShellTools(p *reconciler.Pass, s *api.MCPServer) (hash, fault string) {
	path, ok := c.shellToolsPath(p, s)
	if !ok {
		return "", ""
	}
	p.RequeueAfter(shellToolsRecheck)
	data, err := fsx.ReadFile(path, mcp.MaxShellToolsMiB)
	if err != nil {
		return "", err.Error()
	}
	for _, problem := range mcp.CheckShellTools(data) {
		if problem.Fatal {
			fault = fmt.Sprintf("%s:%d: %s", path, problem.Line, problem.Message)
			break
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(data)), fault
}

func (c *mcpServerController) shellToolsPath(p *reconciler.Pass, s *api.MCPServer) (path string, isShellMCP bool) {
	words := append([]api.Value{{Text: s.Spec.Command}}, s.Spec.Args...)
	at := slices.IndexFunc(words, func(word api.Value) bool { return filepath.Base(word.Text) == "shell-mcp" })
	if at < 0 {
		return "", false
	}
	file := os.Getenv(shellToolsVariable)
	if at+1 < len(words) {
		file, _ = c.secrets.Value(p.Context(), words[at+1], s.Origin.BaseDir) // connecting reports a secret that fails
	} else if own, ok := s.Spec.Env[shellToolsVariable]; ok && own.Secret.IsZero() {
		file, _ = c.secrets.Value(p.Context(), own, s.Origin.BaseDir) // only a secret can fail
	}
	return secret.Path(s.Origin.BaseDir, cmp.Or(file, mcp.DefaultShellTools)), true
}

// describeOnNode implements [nodeDescriber].
func (*mcpServerController) describeOnNode(obj api.Object) string {
	s := obj.(*api.MCPServer).Status
	message := fmt.Sprintf("tools: %d, restarts: %d", len(s.Tools), s.Restarts)
	if s.PID != 0 {
		message += fmt.Sprintf(", pid: %d", s.PID)
	}
	return message
}
