package controllers

import (
	"errors"
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/reconciler"
)

type toolsetController struct {
	nothingToStop
	binder toolBinder
}

func newToolsetController(m *Manager) toolsetController {
	return toolsetController{binder: toolBinder{tools: m.deps.Tools, active: m.active}}
}

// Reconcile resolves the toolset's names and globs against the skills and the connected servers.
func (c toolsetController) Reconcile(p *reconciler.Pass, t *api.Toolset) error {
	return c.binder.bind(p, tools.Scope{Toolsets: []string{t.Name}}, &t.Status)
}

// toolBinder finds the tools that a Toolset or a Skill gives.
type toolBinder struct {
	tools  *tools.Registry
	active *activeSources
}

func (b toolBinder) bind(p *reconciler.Pass, scope tools.Scope, status *api.ToolsStatus) error {
	status.Tools = nil
	library := tools.Collect(b.active.filter(p), scope)
	if err := checkLibrary(p, library); err != nil {
		return err
	}
	set, err := b.tools.Bind(library, scope, false)
	if err != nil {
		return asNotReady(p, err)
	}
	for _, tool := range set.Tools {
		status.Tools = append(status.Tools, tool.Name)
	}
	if len(set.Warnings) > 0 {
		p.Degrade("PolicyUnused", "%s", strings.Join(set.Warnings, "; "))
	}
	return nil
}

// checkLibrary waits for each server, skill and toolset of a library that exists and cannot be used.
func checkLibrary(p *reconciler.Pass, library *tools.Library) error {
	for _, name := range library.Servers() {
		if !library.Declared[name] {
			continue
		}
		if err := p.Need(api.Ref{Kind: api.KindMCPServer, Name: name}); err != nil {
			return err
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

// asNotReady turns a [*tools.Unavailable] into the reason for not being ready. It returns any other error as it is.
func asNotReady(p *reconciler.Pass, err error) error {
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
		return why
	}
	if err := p.Need(u.Ref); err != nil {
		return err
	}
	return why
}
