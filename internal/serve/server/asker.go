package server

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"

	"leather/api"
	"leather/internal/work/ask"
	"leather/internal/work/intake"
	"leather/store"
)

// maxWaiting is how many messages may wait for one Agent.
const maxWaiting = 256

// Asker hands messages to Agents and Curings, as far as a caller's token allows, and follows what comes of them.
type Asker struct{ ask.Tracker }

// Offered returns the exposed Agents and Curings that a token may ask.
func (a Asker) Offered(token api.Token) []api.Object {
	all := slices.Concat(a.Catalog.List(api.KindAgent), a.Catalog.List(api.KindCuring))
	return slices.DeleteFunc(all, func(obj api.Object) bool {
		return !api.IsExposed(obj) || api.IsInactive(obj) || !token.MayAsk(obj)
	})
}

// find returns what a token wants to ask. Only an admin learns whether one that it may not ask exists.
func (a Asker) find(token api.Token, ref api.Ref) (api.Object, error) {
	obj := a.Catalog.Get(ref)
	switch {
	case ref.Kind != api.KindAgent && ref.Kind != api.KindCuring:
		return nil, Refuse(http.StatusBadRequest, "only an agent or a curing can be asked, and %s is neither", ref)
	case obj != nil && token.MayAsk(obj):
		return obj, nil
	case token.Scope == api.ScopeAdmin:
		return nil, Refuse(http.StatusNotFound, "%s not found", ref)
	}
	return nil, Refuse(http.StatusForbidden, "the token %q may not ask %s; see leather token whoami", token.Name, ref)
}

// Submit stores a message from the caller, and returns the id by which it is followed.
func (a Asker) Submit(ctx context.Context, to api.Ref, m ask.Message) (id string, err error) {
	caller := Caller(ctx)
	obj, err := a.find(caller, to)
	if err != nil {
		return "", err
	}
	if len(m.Files) > ask.MaxFiles {
		return "", Refuse(http.StatusBadRequest, "the message has %d files, and the limit is %d", len(m.Files), ask.MaxFiles)
	}
	m.By = caller.Name
	var submission store.Submission
	if curing, ok := obj.(*api.Curing); ok {
		submission, err = a.forCuring(curing, m)
	} else {
		submission, err = forAgent(obj.(*api.Agent), m)
	}
	if err != nil {
		return "", err
	}
	// A caller who hangs up now must not leave it unknown whether there is work to cancel.
	_, err = a.Store.Submit(context.WithoutCancel(ctx), submission)
	return submission.Items[0].Hide, err
}

func forAgent(agent *api.Agent, m ask.Message) (store.Submission, error) {
	for name := range m.Options.Vars {
		if _, declared := agent.Spec.Parameters[name]; !declared {
			return store.Submission{}, Refuse(http.StatusBadRequest, "%s has no parameter %q", agent.Ref(), name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(agent.Spec.Parameters)) {
		if agent.Spec.Parameters[name] == "" && m.Options.Vars[name] == "" {
			return store.Submission{}, Refuse(http.StatusBadRequest, "%s needs a value for its parameter %q", agent.Ref(), name)
		}
	}
	if len(m.Options.OutputSchema) > 0 && len(agent.Spec.OutputSchema) > 0 {
		return store.Submission{}, Refuse(http.StatusBadRequest, "%s has an outputSchema, so it takes no response_format", agent.Ref())
	}
	if err := m.Options.Check(); err != nil {
		return store.Submission{}, Refuse(http.StatusBadRequest, "%v", err)
	}
	queue := ask.Queue(agent.Name)
	submission, err := m.Submission(queue)
	submission.Admit = func(r store.Reader) error {
		full, err := r.Holds(store.Selector{Queue: queue}, maxWaiting)
		if full {
			return fmt.Errorf("the queue of %s %w, with %d messages", agent.Ref(), intake.ErrFull, maxWaiting)
		}
		return err
	}
	return submission, err
}

func (a Asker) forCuring(curing *api.Curing, m ask.Message) (store.Submission, error) {
	m.Options.Stream = false // A pipeline's answer is known only at its end.
	if !reflect.ValueOf(m.Options).IsZero() {
		return store.Submission{}, Refuse(http.StatusBadRequest, "%s takes no options; its agents have their own", curing.Ref())
	}
	submission, err := m.ForCuring(api.CuringQueue(a.Catalog, curing.Name))
	if err != nil {
		return submission, err
	}
	item := &submission.Items[0]
	item.Queue, item.Curing, item.Payload = intake.Expand(item.Queue, item.Hide, item.Hide), curing.Name, nil
	submission.Admit = func(r store.Reader) error { return intake.CheckRoom(r, a.Catalog, item.Queue) }
	return submission, nil
}
