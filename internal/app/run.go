package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work"
	"leather/mcp"
)

// Resolver returns the resolver of the runtime's catalog and settings.
func (r *Runtime) Resolver() agent.Resolver {
	return agent.Resolver{Catalog: r.opts.Catalog, Defaults: r.settings.Load().AgentDefaults()}
}

// Prepare readies the Models of a definition and its team, and waits for the MCP servers that they need.
func (r *Runtime) Prepare(ctx context.Context, def *agent.Definition) error {
	for _, member := range def.Members() {
		if member.HasSteps() {
			continue // It has no model of its own.
		}
		if err := r.prepareModel(member.ModelRef); err != nil {
			return err
		}
	}
	if err := r.prepareMCPServers(ctx, def.Servers()); err != nil {
		return err
	}
	for _, member := range def.Agents {
		if err := r.checkTools(member); err != nil {
			return err
		}
	}
	return r.checkTools(def)
}

func (r *Runtime) checkTools(def *agent.Definition) error {
	_, missing, err := def.Check(r.tools)
	if len(missing) > 0 {
		r.opts.Log.Info("running without tools that are not defined", "agent", def.Name, "missing", strings.Join(missing, ", "))
	}
	return err
}

// ToolNames returns those of an agent's tools. It has none if it has not been through [Runtime.Prepare], and needs that.
func (r *Runtime) ToolNames(def *agent.Definition) []string {
	names, _, _ := def.Check(r.tools)
	return names
}

// Run carries out a run whose definition has been through [Runtime.Prepare].
func (r *Runtime) Run(ctx context.Context, o work.Once) (work.Report, error) {
	return r.engine.Commands.Run(ctx, o)
}

func (r *Runtime) prepareAndRun(ctx context.Context, o work.Once) (work.Report, error) {
	if err := r.Prepare(ctx, o.Definition); err != nil {
		return work.Report{}, err
	}
	return r.Run(ctx, o)
}

// Connect returns the state of an MCP server once its first attempt to connect has ended.
// A command starts it if need be.
func (r *Runtime) Connect(ctx context.Context, s *api.MCPServer) (mcp.State, error) {
	server := r.ensureMCPServer(s)
	if server == nil {
		return mcp.State{}, errors.New("the server does not run it; see leather describe " + s.Ref().String())
	}
	err := server.Wait(ctx)
	state := server.State()
	if n := len(state.Stderr); err != nil && n > 0 && !strings.Contains(err.Error(), state.Stderr[n-1]) {
		err = fmt.Errorf("%w\n%s", err, state.Stderr[n-1])
	}
	return state, err
}

// prepareModel puts a Model and its fallbacks in a command's pool. A server's is filled by its controller.
func (r *Runtime) prepareModel(name string) error {
	if r.server != nil {
		return nil
	}
	seen := map[string]bool{}
	for !seen[name] {
		seen[name] = true
		m := api.Lookup[*api.Model](r.opts.Catalog, api.KindModel, name)
		if m == nil {
			break
		}
		if err := r.models.Set(m); err != nil {
			return fmt.Errorf("%s: %w", m.Ref(), err)
		}
		name = m.Spec.Fallback
	}
	return nil
}

// prepareMCPServers starts them all before it waits for any.
func (r *Runtime) prepareMCPServers(ctx context.Context, names []string) error {
	var needed []*api.MCPServer
	for _, name := range names {
		s := api.Lookup[*api.MCPServer](r.opts.Catalog, api.KindMCPServer, name)
		if s == nil {
			continue
		}
		if api.IsSuspended(s) {
			return fmt.Errorf("%s is suspended; undo that with leather resume %[1]s", s.Ref())
		}
		r.ensureMCPServer(s)
		needed = append(needed, s)
	}
	for _, s := range needed {
		if _, err := r.Connect(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", s.Ref(), err)
		}
	}
	return nil
}

// ensureMCPServer starts a command's MCP server unless it runs on that spec.
// A server's are started by its controller, so there it may return nil.
func (r *Runtime) ensureMCPServer(s *api.MCPServer) *mcp.Server {
	if r.server != nil {
		return r.mcpServers.Get(s.Name)
	}
	spec, _ := json.Marshal(s.Spec) // a spec always encodes
	return r.mcpServers.Ensure(r.opts.Catalog, s, s.Origin.BaseDir+string(spec))
}
