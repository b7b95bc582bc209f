// Package rollout decides which revision of an agent serves. It keeps each
// agent's history, with the content of its revisions and their verdicts, in the store.
//
// candidate.go turns what is declared into a revision, state.go decides,
// record.go stores, judges.go runs the Evals, stages.go, shadow.go and canary.go keep count of
// live work, undo.go has what a person can override, and serving.go gives a run the revision that was decided on.
package rollout

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
)

const (
	keptRevisions = 20
	// keptVerdicts is for each revision and Eval, so that taking back an edit of the Eval calls no model.
	keptVerdicts = 3
	keptCases    = 50
	namedCases   = 10
)

// State is one agent's rollout. It is stored as JSON, so its keys never change.
type State struct {
	Agent string `json:"agent"`
	// UID tells the agent from an earlier one of its name, whose history it inherits and whose choices it does not.
	UID      string `json:"uid"`
	Serving  string `json:"serving,omitempty"`
	Declared string `json:"declared,omitempty"`
	Parts    parts  `json:"parts"`
	// Fault is why what is declared cannot run.
	Fault *Fault `json:"fault,omitempty"`
	// Undo is set while a person holds Serving in place.
	Undo *undo `json:"undo,omitempty"`
	// Promoted is set while Declared is excused from its gates and stages.
	Promoted bool `json:"promoted,omitempty"`
	// Revisions are in the order in which they were last declared.
	Revisions []*entry `json:"revisions,omitempty"`
	// LastNumber and LastTrial are the highest that have been given to a revision and to a stage.
	LastNumber int `json:"lastNumber,omitempty"`
	LastTrial  int `json:"lastTrial,omitempty"`

	// Plan is the agent's spec.rollout, and Stages how Declared has done under it.
	Plan   *api.RolloutSpec `json:"plan,omitempty"`
	Stages *api.Stages      `json:"stages,omitempty"`
	// Shadowed names the runs whose inputs the shadow has tried.
	Shadowed []string `json:"shadowed,omitempty"`
}

// Fault is the reason and message of a condition.
type Fault struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type entry struct {
	api.Revision
	Parts parts `json:"parts"`
	// LastCommit is the newest commit that declared it, whose files its runs use.
	LastCommit string `json:"lastCommit,omitempty"`
	// Host is the last that was declared along with its model id.
	Host host `json:"host,omitzero"`
	// Blobs hold the content: the agent's, and its library's, which agents and revisions often share.
	Blobs []string `json:"blobs,omitempty"`
}

type undo struct {
	By string `json:"by"`
	// From is what was declared at the time, and To what serves.
	From parts `json:"from"`
	To   parts `json:"to"`
}

// stillHolds reports whether the undo still holds. An edit of the agent ends it. An edit of its skills or
// its Model ends it only if they were undone too: other agents share them, and their edits must not bring a bad prompt back.
func (u *undo) stillHolds(now parts) bool {
	same := func(from, to, now string) bool { return now == "" || now == from || from == to }
	return now.Agent == u.From.Agent && same(u.From.Library, u.To.Library, now.Library) && same(u.From.Model, u.To.Model, now.Model)
}

func (s *State) entry(revision string) *entry {
	if i := slices.IndexFunc(s.Revisions, func(e *entry) bool { return e.Revision.Revision == revision }); i >= 0 {
		return s.Revisions[i]
	}
	return nil
}

// Advance takes in what is declared, and lets it serve if nothing stands against that.
func (s *State) Advance(c *Candidate, gates []*api.Eval, now time.Time) {
	if s.UID != c.agent.UID {
		*s = State{Agent: c.agent.Name, UID: c.agent.UID, Revisions: s.Revisions, LastNumber: s.LastNumber, LastTrial: s.LastTrial}
	}
	if s.Declared != c.Revision {
		s.Declared, s.Promoted, s.Stages, s.Shadowed = c.Revision, false, nil, nil
		s.addRevision(c, now)
	}
	if e := s.entry(s.Declared); e != nil {
		e.LastCommit = c.agent.Origin.Commit
	}
	for _, e := range s.Revisions {
		if c.host != (host{}) && e.Parts.Model == c.parts.Model &&
			(e.Revision.Revision == s.Declared || e.Host.ModelRef == c.host.ModelRef) {
			e.Host = c.host
		}
	}
	s.Parts, s.Fault, s.Plan = c.parts, c.Fault, c.agent.Spec.Rollout
	if s.Undo != nil && !s.Undo.stillHolds(c.parts) {
		s.Undo = nil
	}
	s.leaveStages()
	failed, pending := s.gateResults(gates)
	if s.Undo != nil || s.Fault != nil || !s.Promoted && len(failed)+len(pending) > 0 {
		return
	}
	if s.hasStagesToPass() && !s.passStages(c, now) {
		return
	}
	s.serve(s.entry(s.Declared), now)
}

func (s *State) hasStagesToPass() bool {
	return s.Plan != nil && s.Serving != "" && s.Serving != s.Declared
}

func (s *State) serve(e *entry, now time.Time) {
	s.leaveStages()
	if s.Serving != e.Revision.Revision {
		s.Serving = e.Revision.Revision
		e.Served = now.UTC()
	}
}

// addRevision makes the candidate the newest of the history, and drops the oldest that does not serve.
// One that is declared again keeps its number.
func (s *State) addRevision(c *Candidate, now time.Time) {
	e := s.entry(c.Revision)
	n := len(s.Revisions)
	if c.Revision == "" || n > 0 && s.Revisions[n-1] == e {
		return
	}
	for _, other := range s.Revisions {
		s.LastNumber = max(s.LastNumber, other.Number) // A stored history may have come without it.
	}
	if e == nil {
		s.LastNumber++
		e = &entry{Revision: api.Revision{Number: s.LastNumber, Revision: c.Revision}, Parts: c.parts}
	}
	e.Created = now.UTC()
	e.Commit = c.agent.Origin.Commit
	s.Revisions = append(slices.DeleteFunc(s.Revisions, func(other *entry) bool { return other == e }), e)
	if len(s.Revisions) > keptRevisions {
		oldest := slices.IndexFunc(s.Revisions, func(e *entry) bool { return e.Revision.Revision != s.Serving })
		s.Revisions = slices.Delete(s.Revisions, oldest, oldest+1)
	}
}

// Gates returns those of the resources that are Evals and gate the agent.
func Gates(resources []api.Object, agent string) (gates []*api.Eval) {
	for _, obj := range resources {
		if e, ok := obj.(*api.Eval); ok && e.Spec.Gate && e.Spec.Agent == agent {
			gates = append(gates, e)
		}
	}
	return gates
}

// Digest identifies what an Eval asks. Whether it gates is no part of that.
func Digest(e *api.Eval) string {
	spec := e.Spec
	spec.Gate = false
	return digest(spec)
}

func digest(v any) string {
	data, _ := json.Marshal(v) // a spec that was decoded encodes
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:8])
}

// Verdict returns what the Eval, as it is now, made of a revision, or nil.
func (s *State) Verdict(revision string, of *api.Eval) *api.KeptVerdict {
	e := s.entry(revision)
	if e == nil {
		return nil
	}
	asked := Digest(of)
	for _, v := range e.Verdicts {
		if v.Eval == of.Name && v.Digest == asked {
			return &v
		}
	}
	return nil
}

// gateResults says how the declared revision fails its gates, and which of them have no verdict yet.
func (s *State) gateResults(gates []*api.Eval) (failed []string, pending []*api.Eval) {
	for _, gate := range gates {
		if v := s.Verdict(s.Declared, gate); v == nil {
			pending = append(pending, gate)
		} else if !v.Pass {
			failed = append(failed, gate.Ref().String()+" ("+Summary(v)+")")
		}
	}
	return failed, pending
}

// Summary names the cases that failed.
func Summary(v *api.KeptVerdict) string {
	var names []string
	for _, one := range v.Cases {
		if !one.Passed && len(names) < namedCases {
			names = append(names, one.Name)
		}
	}
	text := fmt.Sprintf("%d of %d cases failed: %s", v.Total-v.Passed, v.Total, strings.Join(names, ", "))
	if more := v.Total - v.Passed - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Progress returns the condition Progressing: true once nothing is left to do,
// unknown while a verdict is awaited, and false if it takes a person to go on.
func (s *State) Progress(gates []*api.Eval) api.Condition {
	is := func(status metav1.ConditionStatus, reason, format string, args ...any) api.Condition {
		return api.Condition{Type: api.Progressing, Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
	meanwhile := "revision " + s.Serving + " keeps serving"
	switch {
	case s.Serving == "" || s.Fault != nil && len(gates) == 0 && s.Plan == nil:
		meanwhile = "nothing serves"
	case s.Serving == s.Declared:
		meanwhile = "it served before that was asked, and keeps serving"
	}
	failed, pending := s.gateResults(gates)
	switch {
	case s.Undo != nil:
		return is(metav1.ConditionTrue, api.ReasonUndone, "%s went back to revision %s, which serves until the agent's file changes",
			s.Undo.By, s.Serving)
	case s.Fault != nil:
		return is(metav1.ConditionFalse, s.Fault.Reason, "what is declared cannot run: %s; %s", s.Fault.Message, meanwhile)
	case s.Promoted && (len(failed)+len(pending) > 0 || s.Plan != nil):
		return is(metav1.ConditionTrue, api.ReasonPromoted, "revision %s serves, promoted by %s",
			s.Serving, s.entry(s.Serving).PromotedBy)
	case len(failed) > 0:
		return is(metav1.ConditionFalse, api.ReasonEvalFailed, "revision %s fails %s; %s",
			s.Declared, strings.Join(failed, " and "), meanwhile)
	case len(pending) == 0 && s.stage() != "":
		status, reason, what := s.stageProgress()
		return is(status, reason, "revision %s %s; %s", s.Declared, what, meanwhile)
	case len(pending) == 0:
		return is(metav1.ConditionTrue, api.ReasonRolledOut, "revision %s serves", s.Serving)
	}
	for _, gate := range pending {
		ready := gate.Status.Condition(api.Ready)
		if ready != nil && ready.Status == metav1.ConditionFalse && ready.Reason != api.ReasonEvalFailed {
			return is(metav1.ConditionUnknown, api.ReasonEvalDelayed, "revision %s waits for %s, which is delayed: %s; %s",
				s.Declared, gate.Ref(), ready.Message, meanwhile)
		}
	}
	return is(metav1.ConditionUnknown, api.ReasonEvaluating, "revision %s waits for the verdict of %s; %s",
		s.Declared, pending[0].Ref(), meanwhile)
}
