package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
)

// side is the resources on one side of a change, resolved as a server would.
type side struct {
	api.Set
	defaults agent.Defaults
	registry *tools.Registry
	// runners holds each resource that is or runs an agent, or has steps.
	runners map[api.Ref]*runner
}

// runner is something that runs an agent, or steps.
type runner struct {
	obj api.Object
	// agent is empty if it has steps.
	agent string
	// job is the Lifecycle whose overrides apply, or nil.
	job *api.Lifecycle
	// def is nil if it cannot be resolved. fault is why it cannot run.
	def   *agent.Definition
	fault error
	// uses is the resources that it depends on.
	uses []api.Ref
	// tools says of each tool whether its calls wait for approval.
	tools map[string]bool
}

func newSide(set api.Set, defaults agent.Defaults, registry *tools.Registry) side {
	w := side{Set: set, defaults: defaults, registry: registry, runners: map[api.Ref]*runner{}}
	for ref, obj := range set {
		runs := api.KindOf(obj).Runs
		if runs == nil {
			continue
		}
		work, _ := api.WorkOf(obj)
		if agent, _ := runs(obj); agent != "" || len(work.Steps) > 0 {
			r := &runner{obj: obj}
			r.fault = w.resolve(r)
			w.runners[ref] = r
		}
	}
	return w
}

// String says what it runs.
func (r *runner) String() string {
	if r.agent != "" {
		return agentRef(r.agent).String()
	}
	work, _ := api.WorkOf(r.obj)
	return work.String()
}

func agentRef(name string) api.Ref { return api.Ref{Kind: api.KindAgent, Name: name} }

func (w side) resolve(r *runner) (err error) {
	var lifecycle string
	r.agent, lifecycle = api.KindOf(r.obj).Runs(r.obj)
	for _, ref := range api.References(r.obj) {
		r.uses = append(r.uses, ref.Ref)
	}
	input := api.Reads(r.obj)
	if q := api.QueueLimits(w, cmp.Or(input.Queue, input.Prefix)); q != nil {
		r.uses = append(r.uses, q.Ref())
	}
	if lifecycle != "" && r.agent != "" {
		r.job = api.Lookup[*api.Lifecycle](w, api.KindLifecycle, lifecycle)
		if r.job == nil || r.job.Spec.Agent != r.agent {
			return fmt.Errorf("agent %q has no lifecycle %q", r.agent, lifecycle)
		}
	}
	r.def, err = w.definitionOf(r)
	if err != nil {
		return err
	}
	for _, member := range r.def.Members() {
		r.uses = append(r.uses, agentRef(member.Agent), api.Ref{Kind: api.KindModel, Name: member.ModelRef})
		r.uses = append(r.uses, member.Library.Members()...)
	}
	for _, name := range r.def.Servers() {
		r.uses = append(r.uses, api.Ref{Kind: api.KindMCPServer, Name: name})
	}
	r.tools = w.toolsOf(r.def)
	for _, def := range slices.Compact(append([]*agent.Definition{r.def}, r.def.StepAgents()...)) {
		if _, _, err := def.Check(w.registry); err != nil {
			return err
		}
	}
	return nil
}

func (w side) definitionOf(r *runner) (*agent.Definition, error) {
	resolver := agent.Resolver{Catalog: withModelID{w.Set}, Defaults: w.defaults}
	resolve := func(name string) (*agent.Definition, error) {
		a := api.Lookup[*api.Agent](w, api.KindAgent, name)
		if a == nil {
			return nil, fmt.Errorf("agent %q not found", name)
		}
		return resolver.Resolve(a, r.job)
	}
	if r.agent == "" {
		return resolver.ResolveSteps(r.obj, resolve)
	}
	return resolve(r.agent)
}

// withModelID supposes that the server's settings, which a command may not share, choose a model.
type withModelID struct{ api.Set }

func (c withModelID) Get(ref api.Ref) api.Object {
	m, ok := c.Set[ref].(*api.Model)
	if !ok || m.Spec.Model != "" || m.Origin.Owner != api.OwnerSettings {
		return c.Set[ref]
	}
	chosen := *m
	chosen.Spec.Model = api.DefaultModel
	return &chosen
}

func scopesOf(def *agent.Definition) []tools.Scope {
	scopes := []tools.Scope{def.Scope}
	for _, t := range def.Turns {
		scopes = append(scopes, tools.Scope{Skills: t.Skills, Toolsets: t.Toolsets, Tools: t.Tools})
	}
	return scopes
}

func (w side) toolsOf(def *agent.Definition) map[string]bool {
	found := map[string]bool{}
	for _, scope := range scopesOf(def) {
		set, err := w.registry.Bind(def.Library, scope, true)
		if err != nil {
			return nil // Check reports it
		}
		for _, t := range set.Tools {
			found[strings.ReplaceAll(t.Name, anyName, "*")] = t.NeedsApproval
		}
	}
	return found
}

// anyName takes the place of a glob's star, in the name of a tool that stands for all that the glob may match.
const anyName = "0any0"

// likelyTools returns the MCP tools that the servers last listed. For a server
// that has listed none, it returns one for each name and glob that speaks of it.
func likelyTools(before, after api.Set) map[string]json.RawMessage {
	known, listed := listedTools(before), map[string]bool{}
	for _, obj := range before.List(api.KindMCPServer) {
		listed[obj.Head().Name] = len(obj.(*api.MCPServer).Status.Tools) > 0
	}
	var entries []string
	for _, set := range []api.Set{before, after} {
		for _, obj := range set {
			for _, ref := range api.References(obj) {
				if ref.Kind == api.KindTool {
					entries = append(entries, ref.Name)
				}
			}
		}
		for _, obj := range set.List(api.KindToolset) {
			entries = append(entries, obj.(*api.Toolset).Spec.RequireApproval...)
		}
	}
	for _, entry := range entries {
		if server, _, ok := strings.Cut(entry, "__"); ok && !listed[server] {
			known[strings.ReplaceAll(entry, "*", anyName)] = nil
		}
	}
	return known
}

func listedTools(set api.Set) map[string]json.RawMessage {
	known := map[string]json.RawMessage{}
	for _, obj := range set.List(api.KindMCPServer) {
		for _, tool := range obj.(*api.MCPServer).Status.Tools {
			known[obj.Head().Name+"__"+tool] = nil
		}
	}
	return known
}

// consumes reports whether anything that can run takes items from a queue.
func (w side) consumes(queue string) bool {
	for ref, obj := range w.Set {
		broken := w.runners[ref] != nil && w.runners[ref].fault != nil
		if api.Reads(obj).Takes(queue) && !broken && !suspendedBySpec(obj) {
			return true
		}
	}
	return false
}

// suspendedBySpec leaves out leather suspend, which no file changes. obj may be nil.
func suspendedBySpec(obj api.Object) bool {
	if obj == nil {
		return false
	}
	obj = obj.Copy()
	obj.Head().Suspended = false
	return api.IsSuspended(obj)
}

// gates returns the Evals that a new revision of an agent must pass.
func (w side) gates(agentName string) (names []string) {
	for _, obj := range w.List(api.KindEval) {
		if spec := obj.(*api.Eval).Spec; spec.Gate && spec.Agent == agentName {
			names = append(names, obj.Ref().String())
		}
	}
	return names
}
