package controllers

import (
	"errors"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/spec/config"
	"leather/internal/spec/rollout"
	"leather/reconciler"
	"leather/store"
)

// agentResolver resolves an agent within a pass, and checks that all which its runs need is ready.
type agentResolver struct {
	store    *store.Store
	settings func() *config.Settings
	models   *models.Pool
	tools    *tools.Registry
	active   *activeSources
	files    fileChecker
}

func newAgentResolver(m *Manager) *agentResolver {
	d := m.deps
	return &agentResolver{
		store: d.Store, settings: d.Settings.Load, models: d.Models, tools: d.Tools, active: m.active,
		files: fileChecker{node: d.Node, mirrors: m.mirrors, tools: d.Tools, usesFiles: d.UsesFiles},
	}
}

// resolvedAgent is what a run of an agent would be given.
type resolvedAgent struct {
	def       *agent.Definition
	toolNames []string
	// servingModel is the Model that takes its calls now, which may be a fallback.
	servingModel string
	// canaryHeld is why the agent's canary takes no items for now, or nil.
	canaryHeld error
}

// resolve returns the agent's serving revision, with job laid over it unless that is nil.
// The definition is returned with any error that an outage can cause.
func (r *agentResolver) resolve(p *reconciler.Pass, a *api.Agent, job *api.Lifecycle) (resolvedAgent, error) {
	resolver := r.declared(p)
	resolver.View = r.servingView(p)
	def, err := resolver.Resolve(a, job)
	// Half of an edit could be a new prompt without the Eval that gates it.
	if err := p.CheckConsistent(); err != nil {
		return resolvedAgent{}, err
	}
	if err != nil {
		return resolvedAgent{}, asNotReady(p, err)
	}
	resolved, err := r.check(p, a, job, def)
	if err == nil {
		resolved.canaryHeld, err = r.addCanary(p, a, job, def)
	}
	return resolved, err
}

// check waits for all that the runs of a definition need.
func (r *agentResolver) check(p *reconciler.Pass, a *api.Agent, job *api.Lifecycle, def *agent.Definition) (
	resolvedAgent, error,
) {
	if err := r.files.check(p, a, job, def); err != nil {
		return resolvedAgent{def: def}, err
	}
	toolNames, toolErr := r.checkTools(p, def)
	teamErr := r.checkTeam(p, def)
	if toolErr == nil {
		toolErr = teamErr
	}
	modelErr := r.checkModel(p, def, toolNames)
	resolved := resolvedAgent{def: def, toolNames: toolNames, servingModel: r.servingModel(def)}
	if modelErr != nil && !errors.Is(toolErr, reconciler.ErrUnsettled) {
		return resolved, modelErr
	}
	return resolved, toolErr
}

// resolveForJob resolves the agent of a Curing or a Lifecycle. A job's overrides can
// make runnable an agent that is not ready by itself, such as one with no model id.
func (r *agentResolver) resolveForJob(p *reconciler.Pass, name string, job *api.Lifecycle) (resolvedAgent, error) {
	a, err := r.lookup(p, name)
	if err != nil {
		return resolvedAgent{}, err
	}
	agentErr := p.Need(a.Ref())
	resolved, err := r.resolve(p, a, job)
	if agentErr != nil && hasSameFault(a, err) {
		return resolvedAgent{}, agentErr
	}
	return resolved, err
}

// hasSameFault reports whether err is the reason for which the agent itself is not ready.
// A missing path is not, as the job may have another than the agent.
func hasSameFault(a *api.Agent, err error) bool {
	why, ok := errors.AsType[*reconciler.NotReady](err)
	ready := a.Status.Condition(api.Ready)
	return ok && ready != nil && ready.Reason == why.Reason && why.Reason != reasonPathNotFound
}

// lookup returns an agent once its latest spec has been reconciled. It need not be ready, but must not be stopped.
func (r *agentResolver) lookup(p *reconciler.Pass, name string) (*api.Agent, error) {
	ref := api.Ref{Kind: api.KindAgent, Name: name}
	if err := p.Need(ref); errors.Is(err, reconciler.ErrUnsettled) {
		return nil, err
	}
	a := api.Lookup[*api.Agent](r.active.filter(p), ref.Kind, ref.Name)
	if a == nil || api.IsSuspended(a) {
		return nil, whyUnusable(p, ref)
	}
	return a, nil
}

// candidate returns the agent as it is declared and, unless that has a fault, the definition to judge it by.
func (r *agentResolver) candidate(p *reconciler.Pass, a *api.Agent) (*rollout.Candidate, *agent.Definition, error) {
	resolver := r.declared(p)
	c := rollout.Capture(agent.Basis{Catalog: resolver.Catalog, Agent: a, Defaults: resolver.Defaults})
	def := c.Definition
	if def == nil {
		return c, nil, nil
	}
	if err := checkLibrary(p, def.Library); errors.Is(err, reconciler.ErrUnsettled) {
		return nil, nil, err
	}
	_, _, err := def.Check(r.tools)
	if u, ok := errors.AsType[*tools.Unavailable](err); ok && u.Reason == tools.ReasonMCPServerNotReady {
		err = nil // an outage is no fault of the revision
	}
	if err == nil && len(def.Subagents) > 0 {
		// Two gated agents that list each other must not wait for each other's first verdict.
		resolver.TeamView = orDeclared(r.servingView(p))
		def, err = resolver.Resolve(a, nil)
	}
	c.SetFault(err)
	return c, def, nil
}

// declared returns the resolver of agents as they are declared.
func (r *agentResolver) declared(p *reconciler.Pass) agent.Resolver {
	return agent.Resolver{Catalog: r.active.filter(p), Defaults: r.settings().AgentDefaults()}
}

// servingView is the view in which each agent is the revision that takes its work.
func (r *agentResolver) servingView(p *reconciler.Pass) agent.View {
	return rollout.Serving(r.store.Read(p.Context()), func(name string) []*api.Eval { return gatesOf(p, name) })
}

// orDeclared shows an agent as it is declared where view has no revision of it.
func orDeclared(view agent.View) agent.View {
	return func(declared agent.Basis, extra tools.Scope) (agent.Basis, error) {
		if chosen, err := view(declared, extra); err == nil {
			return chosen, nil
		}
		return declared, nil
	}
}

// checkTools waits for the definition's tools, and returns their names.
func (r *agentResolver) checkTools(p *reconciler.Pass, def *agent.Definition) ([]string, error) {
	if err := checkLibrary(p, def.Library); err != nil {
		return nil, err
	}
	names, missing, err := def.Check(r.tools)
	if len(missing) > 0 {
		p.Degrade("ToolsMissing", "runs without %s; define them, or remove them from the agent", strings.Join(missing, ", "))
	}
	return names, asNotReady(p, err)
}

// checkTeam returns the first fault of a subagent. It checks them all, so that the pass depends on each.
func (r *agentResolver) checkTeam(p *reconciler.Pass, def *agent.Definition) (first error) {
	for _, member := range def.Members()[1:] {
		err := r.checkSubagent(p, def, member)
		if first == nil {
			first = err
		}
	}
	return first
}

// checkSubagent waits for what a listed subagent runs on. It does not wait for
// the Agent itself to be ready, as two may list each other.
func (r *agentResolver) checkSubagent(p *reconciler.Pass, parent, member *agent.Definition) error {
	if err := checkLibrary(p, member.Library); err != nil {
		return err
	}
	sameModel := member.ModelRef == parent.ModelRef
	if sameModel && member.Model == parent.Model {
		return nil
	}
	toolNames, _, _ := member.Check(r.tools) // the parent's check has reported any fault
	if err := r.checkModel(p, member, toolNames); err != nil {
		return err
	}
	if sameModel {
		return nil
	}
	return checkBudget(p, r.store, "", r.servingModel(member))
}

// servingModel returns the Model that takes a definition's calls now, or "".
func (r *agentResolver) servingModel(def *agent.Definition) string {
	name, _ := r.models.Serving(def.ModelRef, def.Model)
	return name
}

// checkModel waits until the definition's Model, or a fallback, takes calls with its model id and its tools.
func (r *agentResolver) checkModel(p *reconciler.Pass, def *agent.Definition, toolNames []string) error {
	name := def.ModelRef
	err := p.Need(api.Ref{Kind: api.KindModel, Name: name})
	if errors.Is(err, reconciler.ErrUnsettled) {
		return err
	}
	serving, outage := r.models.Serving(name, def.Model)
	if serving != name {
		p.RequeueAfter(models.Recheck)
	}
	modelIsUp := r.models.Down(name) == nil
	switch {
	case serving == "" && modelIsUp:
		return reconciler.Waiting(outage.Reason, "its model id %s fails: %v", def.Model, outage)
	case serving == "":
		return err
	case serving != name && modelIsUp:
		p.Degrade("OnFallback", "its model id %s fails on model/%s, and model/%s takes its calls", def.Model, name, serving)
	case serving != name:
		p.Degrade("OnFallback", "model/%s is down, and model/%s takes its calls", name, serving)
	}
	p.Get(api.Ref{Kind: api.KindModel, Name: serving}) // the pass depends on its budget
	r.models.Prepare(name, def.Model)
	if len(toolNames) == 0 || def.OptionalTools {
		return nil
	}
	if refusal := r.models.CheckTools(name, def.Model); refusal != nil {
		p.RequeueAfter(models.Recheck)
		return reconciler.Waiting(refusal.Reason, "it needs tools, but %v", refusal)
	}
	return nil
}
