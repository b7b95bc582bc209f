package server

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/serve/wire"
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
	return state.Show(reader, d.candidate, d.evals, content)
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
		at := slices.IndexFunc(shown.Revisions, func(r api.Revision) bool {
			return r.Revision == given || strconv.Itoa(r.Number) == given
		})
		if at < 0 {
			return Refuse(http.StatusNotFound, "%s: agent/%s has no revision %q", param, shown.Agent, given)
		}
		text, err := yaml.Marshal(shown.Revisions[at].Content)
		if err != nil {
			return err
		}
		labels[i] = "revision " + strconv.Itoa(shown.Revisions[at].Number)
		texts[i] = string(text)
	}
	return reply(w, http.StatusOK, map[string]string{"diff": udiff.Unified(labels[0], labels[1], texts[0], texts[1])})
}

// declaration is what the stored resources say of an agent.
type declaration struct {
	agent *api.Agent
	evals []api.Object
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
	d = declaration{agent: obj.(*api.Agent), evals: evals}
	ready := d.agent.Status.Condition(api.Ready)
	if err != nil || s.opts.Live != nil && ready != nil && ready.ObservedGeneration == d.agent.Generation && !api.IsSuspended(obj) {
		return d, err
	}
	all, err := r.Resources("")
	if err != nil {
		return d, err
	}
	state, err := rollout.Read(r, ref.Name)
	if err != nil {
		return d, err
	}
	basis := agent.Basis{Catalog: api.NewSet(all...), Agent: d.agent}
	basis.Defaults.Toolsets, err = state.DefaultToolsets(r)
	if err == nil {
		d.candidate = rollout.Capture(basis)
	}
	return d, err
}

// catchUp does what the controller would have done. Only a controller can tell that tools are missing, so that fault is kept.
func (d declaration) catchUp(state *rollout.State, now time.Time) {
	if d.candidate == nil {
		return
	}
	if d.candidate.Fault == nil && d.candidate.Revision == state.Declared {
		d.candidate.Fault = state.Fault
	}
	state.Advance(d.candidate, rollout.Gates(d.evals, d.agent.Name), now)
}

func (s *Server) undo(w http.ResponseWriter, r *http.Request) error {
	var body wire.Undo
	if err := readJSON(w, r, &body); err != nil {
		return err
	}
	goBack := func(state *rollout.State, by string, now time.Time) error {
		return state.GoBack(body.ToRevision, by, now)
	}
	return s.editResources(w, r, newAction(r, body.Action), s.changeRollout("RolledBack", "rolled back to", goBack))
}

func (s *Server) promote(w http.ResponseWriter, r *http.Request) error {
	var body wire.Promote
	if err := readJSON(w, r, &body); err != nil {
		return err
	}
	promote := func(state *rollout.State, by string, now time.Time) error {
		if body.Revision != "" && body.Revision != state.Declared {
			return fmt.Errorf("agent/%s no longer declares revision %s", state.Agent, body.Revision)
		}
		return state.Promote(by, now)
	}
	return s.editResources(w, r, newAction(r, body.Action), s.changeRollout(api.ReasonPromoted, "promoted to", promote))
}

// changeRollout returns the verb that makes a person's change to an agent's rollout.
func (s *Server) changeRollout(reason, did string, change func(state *rollout.State, by string, now time.Time) error) verb {
	return func(a *action, r store.Reader, ref api.Ref) (edit store.Edit, err error) {
		d, err := s.declared(r, ref)
		if err != nil {
			return edit, err
		}
		now := s.opts.Store.Now()
		state, changed, err := rollout.Update(r, ref.Name, d.candidate, func(state *rollout.State) error {
			d.catchUp(state, now)
			if err := change(state, a.By, now); err != nil {
				return Refuse(http.StatusConflict, "%v", err)
			}
			return nil
		})
		if err != nil {
			return edit, err
		}
		what := did + " revision " + state.Serving
		a.report(ref, what)
		d.agent.Triggers++ // so that whichever server runs looks at it again
		edit = store.Edit{Put: []api.Object{d.agent}, Rollout: changed}
		edit.AddEvent(ref, reason, what+" by "+a.By)
		return edit, nil
	}
}
