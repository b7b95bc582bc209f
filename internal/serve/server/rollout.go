package server

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"leather/internal/serve/wire"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/spec/rollout"
	"leather/store"
)

// rollout answers with an agent's [api.Rollout], and with ?content=true its revisions' content.
func (s *Server) rollout(w http.ResponseWriter, r *http.Request) error {
	shown, err := s.revisions(r, flag(r, "content"))
	if err != nil {
		return err
	}
	shown.Progress.Message = s.opts.Secrets.Scrub(shown.Progress.Message)
	return reply(w, http.StatusOK, shown)
}

func (s *Server) revisions(r *http.Request, content bool) (none api.Rollout, err error) {
	reader, name := s.opts.Store.Read(r.Context()), r.PathValue("name")
	d, err := s.declared(reader, api.Ref{Kind: api.KindAgent, Name: name})
	if err != nil {
		return none, err
	}
	state, err := rollout.Read(reader, name)
	if err != nil {
		return none, err
	}
	d.catchUp(state, time.Now())
	return state.Show(reader, d.candidate, d.gates, content)
}

// revisionDiff answers with a unified diff of two revisions, each given by number or hash.
func (s *Server) revisionDiff(w http.ResponseWriter, r *http.Request) error {
	shown, err := s.revisions(r, true)
	if err != nil {
		return err
	}
	var labels, texts [2]string
	for i, param := range []string{"from", "to"} {
		given := r.URL.Query().Get(param)
		at := slices.IndexFunc(shown.Revisions, func(r api.Revision) bool { return r.Revision == given || strconv.Itoa(r.Number) == given })
		if at < 0 {
			return Refuse(http.StatusNotFound, "%s: agent/%s has no revision %q", param, shown.Agent, given)
		}
		text, err := yaml.Marshal(shown.Revisions[at].Content)
		if err != nil {
			return err
		}
		labels[i], texts[i] = "revision "+strconv.Itoa(shown.Revisions[at].Number), string(text)
	}
	return reply(w, http.StatusOK, map[string]string{"diff": udiff.Unified(labels[0], labels[1], texts[0], texts[1])})
}

// declaration is what the stored resources say of an agent.
type declaration struct {
	agent *api.Agent
	gates []*api.Eval
	// candidate is nil where a controller has taken the agent in.
	candidate *rollout.Candidate
}

func (s *Server) declared(r store.Reader, ref api.Ref) (d declaration, err error) {
	if ref.Kind != api.KindAgent {
		return d, Refuse(http.StatusBadRequest, "only an agent has revisions, and %s is none", ref)
	}
	obj, err := r.Resource(ref)
	if err != nil {
		return d, err
	}
	evals, err := r.Resources(api.KindEval)
	d = declaration{agent: obj.(*api.Agent), gates: rollout.Gates(evals, ref.Name)}
	ready := d.agent.Status.Condition(api.Ready)
	if err != nil || s.opts.Live != nil && ready != nil && ready.ObservedGeneration == d.agent.Generation && !api.IsSuspended(obj) {
		return d, err
	}
	all, allErr := r.Resources("")
	state, stateErr := rollout.Read(r, ref.Name)
	if err := errors.Join(allErr, stateErr); err != nil {
		return d, err
	}
	basis := agent.Basis{Catalog: api.NewSet(all...), Agent: d.agent}
	if basis.Defaults.Toolsets, err = state.DefaultToolsets(r); err == nil {
		d.candidate = rollout.Capture(basis)
	}
	return d, err
}

// catchUp does what the controller would have done. Only a controller can tell that tools are missing, so its word on that stands.
func (d declaration) catchUp(state *rollout.State, now time.Time) {
	if d.candidate == nil {
		return
	}
	if d.candidate.Fault == nil && d.candidate.Revision == state.Declared {
		d.candidate.Fault = state.Fault
	}
	state.Advance(d.candidate, d.gates, now)
}

func (s *Server) undo(w http.ResponseWriter, r *http.Request) error {
	var body wire.Undo
	if err := readJSON(w, r, &body); err != nil {
		return err
	}
	return s.act(w, r, body.Action, s.steer("RolledBack", "rolled back to", func(state *rollout.State, a *acting) error {
		return state.GoBack(body.ToRevision, a.By, a.tx.Now())
	}), s.settle)
}

func (s *Server) promote(a *acting, ref api.Ref) error {
	return s.steer(api.ReasonPromoted, "promoted to", func(state *rollout.State, a *acting) error {
		return state.Promote(a.By, a.tx.Now())
	})(a, ref)
}

// steer returns the verb that makes a person's change to an agent's rollout.
func (s *Server) steer(reason, did string, change func(*rollout.State, *acting) error) func(*acting, api.Ref) error {
	return func(a *acting, ref api.Ref) error {
		d, err := s.declared(a.tx.Reader, ref)
		if err != nil {
			return err
		}
		state, err := rollout.Update(a.tx, ref.Name, d.candidate, func(state *rollout.State) error {
			d.catchUp(state, a.tx.Now())
			if err := change(state, a); err != nil {
				return Refuse(http.StatusConflict, "%v", err)
			}
			return nil
		})
		if err != nil {
			return err
		}
		what := did + " revision " + state.Serving
		a.did(ref, what)
		d.agent.Triggers++ // which has whichever server runs look at it again
		return errors.Join(a.tx.PutResource(d.agent), a.tx.AddEvent(ref, api.EventNormal, reason, what+" by "+a.By))
	}
}
