package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/models"
	"leather/llm"
)

// Probe tries a Model or an MCPServer, and says what it found.
func (r *Runtime) Probe(ctx context.Context, obj api.Object) (string, error) {
	if api.IsSuspended(obj) {
		return "suspended, so not tried", nil
	}
	if m, ok := obj.(*api.Model); ok {
		return r.probeModel(ctx, m)
	}
	state, err := r.Connect(ctx, obj.(*api.MCPServer))
	return fmt.Sprintf("%s; tools: %d", state.Name, len(state.Tools)), err
}

// probeModel asks each model id in use for one token. It must not empty a recording, nor be answered by a fallback.
func (r *Runtime) probeModel(ctx context.Context, m *api.Model) (string, error) {
	m = m.Copy().(*api.Model)
	m.Spec.Record, m.Spec.Fallback = "", ""
	pool := models.NewPool(models.Options{Secrets: r.opts.Secrets, OneShot: true})
	defer pool.Close()
	if err := pool.Set(m); err != nil {
		return "", err
	}
	if m.Spec.Endpoint.IsZero() {
		return "provider " + m.Spec.Provider + " needs no server", nil
	}
	ids, inUse := r.modelIDs(m)
	if len(ids) == 0 && !inUse && len(r.opts.Catalog.List(api.KindModel)) > 1 {
		return "no agent uses it, and it has no model id to try", nil
	}
	if len(ids) == 0 {
		return "", errors.New("no model id is set; give the model setting, or model on the Model or an agent")
	}
	client := pool.Client(m.Name, models.Caller{Interactive: true})
	var found []string
	for _, id := range ids {
		known := client.Capabilities(ctx, id)
		ping := llm.Ping(id)
		ping.Window = known.WindowInUse(m.Spec.ContextWindow)
		_, err := client.Complete(ctx, ping, nil)
		if err != nil {
			return "", fmt.Errorf("%s: %w", id, cmp.Or(context.Cause(ctx), err))
		}
		found = append(found, fmt.Sprintf("%s (%s)", id, describeModel(known, m.Spec.ContextWindow)))
	}
	return "answers as " + strings.Join(found, ", "), nil
}

// describeModel lists the window in use, and what else the server has told.
func describeModel(known llm.Capabilities, contextWindow int) string {
	var parts []string
	if known.Server != "" {
		parts = append(parts, known.Server)
	}
	inUse := known.WindowInUse(contextWindow)
	window := fmt.Sprintf("window %d", inUse)
	switch {
	case inUse < contextWindow:
		window += fmt.Sprintf(" although contextWindow is %d", contextWindow)
	case known.Window == 0 && contextWindow == 0:
		window += " assumed"
	}
	parts = append(parts, window)
	if known.Slots > 0 {
		parts = append(parts, fmt.Sprintf("slots %d", known.Slots))
	}
	if known.Tools != nil {
		parts = append(parts, takes("tools", *known.Tools))
	}
	if known.Images != nil {
		parts = append(parts, takes("images", *known.Images))
	}
	return strings.Join(parts, ", ")
}

func takes(what string, yes bool) string {
	if yes {
		return what
	}
	return "no " + what
}

// modelIDs returns the Model's own id or, if it has none, those that its agents and their jobs give.
func (r *Runtime) modelIDs(m *api.Model) (ids []string, inUse bool) {
	if m.Spec.Model != "" {
		return []string{m.Spec.Model}, true
	}
	users := map[string]bool{}
	for _, obj := range r.opts.Catalog.List(api.KindAgent) {
		if a := obj.(*api.Agent); a.Spec.ModelRef == m.Name {
			users[a.Name] = true
			ids = append(ids, a.Spec.Model)
		}
	}
	for _, obj := range r.opts.Catalog.List(api.KindLifecycle) {
		if job := obj.(*api.Lifecycle); users[job.Spec.Agent] {
			ids = append(ids, job.Spec.Model)
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" }), len(users) > 0
}
