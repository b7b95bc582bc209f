package controllers

import (
	"cmp"
	"errors"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/spec/rollout"
	"leather/internal/work"
	"leather/reconciler"
)

const reasonBudgetExhausted = "BudgetExhausted"

type agents struct {
	*System
	passive
}

// Reconcile decides which revision of the agent serves, and checks that all it needs is there.
func (c agents) Reconcile(p *reconciler.Pass, a *api.Agent) error {
	progress, err := c.advance(p, a)
	if err != nil {
		return err
	}
	def, toolNames, err := c.resolve(p, a, nil)
	if reconciler.Undecided(err) {
		return err
	}
	a.Status.Revision, a.Status.Model, a.Status.Tools = "", "", toolNames
	if def != nil {
		a.Status.Revision, a.Status.Model = def.Revision, def.Model
	}
	if why, ok := errors.AsType[*reconciler.NotReady](err); ok && why.Reason == rollout.ReasonNoRevision && progress != nil && progress.Status != metav1.ConditionTrue {
		why.Starting = progress.Reason == api.ReasonEvaluating
	}
	if err != nil {
		return err
	}
	return c.withinBudget(p, a.Name, c.servingModel(def))
}

// resolve returns what a run of the agent would be given, and its tools. job may be nil.
// The definition is returned with any error that an outage can cause.
func (s *System) resolve(p *reconciler.Pass, a *api.Agent, job *api.Lifecycle) (*agent.Definition, []string, error) {
	def, err := agent.Resolver{Catalog: usable{p, s.sources}, Defaults: s.defaults(), View: s.serving(p)}.Resolve(a, job)
	// Half of an edit could be a new prompt without the Eval that gates it.
	if err := p.Coherent(); err != nil {
		return nil, nil, err
	}
	if err != nil {
		return nil, nil, unavailable(p, err)
	}
	if err := s.needFiles(p, a, job, def); err != nil {
		return def, nil, err
	}
	toolErr := needTools(p, def.Library)
	var toolNames, missing []string
	if toolErr == nil {
		toolNames, missing, err = def.Check(s.registry)
		toolErr = unavailable(p, err)
	}
	for _, member := range def.Members()[1:] {
		toolErr = cmp.Or(toolErr, s.needMember(p, def, member))
	}
	if len(missing) > 0 {
		p.Degrade("ToolsMissing", "runs without %s; define them, or remove them from the agent", strings.Join(missing, ", "))
	}
	modelErr := s.needModel(p, def, len(toolNames) > 0 && !def.OptionalTools)
	if modelErr != nil && !errors.Is(toolErr, reconciler.ErrUnsettled) {
		return def, toolNames, modelErr
	}
	return def, toolNames, toolErr
}

// needMember waits for what a listed subagent runs on. It does not wait for
// the Agent itself to be ready, as two may list each other.
func (s *System) needMember(p *reconciler.Pass, def, member *agent.Definition) error {
	err := needTools(p, member.Library)
	if err != nil || member.ModelRef == def.ModelRef && member.Model == def.Model {
		return err
	}
	toolNames, _, _ := member.Check(s.registry) // the team's check has reported any fault
	err = s.needModel(p, member, len(toolNames) > 0 && !member.OptionalTools)
	if err != nil || member.ModelRef == def.ModelRef {
		return err
	}
	return s.withinBudget(p, "", s.servingModel(member))
}

// servingModel returns the Model that takes a definition's calls now, or "".
func (s *System) servingModel(def *agent.Definition) string {
	name, _ := s.models.Serving(def.ModelRef, def.Model)
	return name
}

// needModel waits until the definition's Model, or a fallback, takes calls with its model id and its tools.
func (s *System) needModel(p *reconciler.Pass, def *agent.Definition, needsTools bool) error {
	name := def.ModelRef
	err := p.Need(api.Ref{Kind: api.KindModel, Name: name})
	if errors.Is(err, reconciler.ErrUnsettled) {
		return err
	}
	serving, outage := s.models.Serving(name, def.Model)
	if serving != name {
		p.Again(models.Recheck)
	}
	modelIsUp := s.models.Down(name) == nil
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
	p.Get(api.Ref{Kind: api.KindModel, Name: serving}) // for its budget
	s.models.Prepare(name, def.Model)
	if !needsTools {
		return nil
	}
	refusal := s.models.CheckTools(name, def.Model)
	if refusal != nil {
		p.Again(models.Recheck)
		return reconciler.Waiting(refusal.Reason, "it needs tools, but %v", refusal)
	}
	return nil
}

// needTools waits for each server, skill and toolset of a library that exists and cannot be used.
func needTools(p *reconciler.Pass, library *tools.Library) error {
	for _, name := range library.Servers() {
		if library.Declared[name] {
			if err := p.Need(api.Ref{Kind: api.KindMCPServer, Name: name}); err != nil {
				return err
			}
		}
	}
	for _, ref := range library.Members() {
		if obj := p.Get(ref); obj != nil && api.IsSuspended(obj) {
			return &reconciler.NotReady{Reason: ref.Kind + "NotReady", On: &ref,
				Message: "waits for " + ref.String() + ": suspended; undo that with leather resume " + ref.String()}
		}
	}
	return nil
}

// unavailable turns a fault of resolving into the reason for not being ready.
func unavailable(p *reconciler.Pass, err error) error {
	u, ok := errors.AsType[*tools.Unavailable](err)
	if !ok {
		return err
	}
	why := &reconciler.NotReady{Reason: u.Reason, Message: u.Message}
	if u.Ref.Name == "" {
		return why
	}
	if p.Get(u.Ref) == nil {
		why.On = &u.Ref
	} else if err := p.Need(u.Ref); err != nil {
		return err
	}
	return why
}

// withinBudget says which daily budget holds the work, if one does. Either name may be empty.
func (s *System) withinBudget(p *reconciler.Pass, agentName, model string) error {
	now := s.opts.Store.Now()
	spent, err := work.Spent(s.opts.Store.Read(p.Context()), p, agentName, model, now)
	if spent == nil {
		return err
	}
	p.Again(min(spent.Lifts.Sub(now), time.Minute))
	why := &reconciler.NotReady{Reason: reasonBudgetExhausted, Message: spent.Message}
	if spent.Of != p.Ref() {
		why.On = &spent.Of
	}
	return why
}

// runnable resolves the agent of a Curing or a Lifecycle. A job's overrides can
// make runnable an agent that is not ready by itself, such as one with no model id.
func (s *System) runnable(p *reconciler.Pass, name string, job *api.Lifecycle) (*agent.Definition, error) {
	agentErr := p.Need(api.Ref{Kind: api.KindAgent, Name: name})
	a := api.Lookup[*api.Agent](usable{p, s.sources}, api.KindAgent, name)
	if errors.Is(agentErr, reconciler.ErrUnsettled) || a == nil || api.IsSuspended(a) {
		if agentErr == nil {
			agentErr = reconciler.ErrUnsettled // it changed between the two reads
		}
		return nil, agentErr
	}
	def, _, err := s.resolve(p, a, job)
	ready := a.Status.Condition(api.Ready)
	if why, ok := errors.AsType[*reconciler.NotReady](err); ok && agentErr != nil && ready != nil && ready.Reason == why.Reason && why.Reason != reasonNotHere {
		return nil, agentErr
	}
	return def, err
}
