package controllers

import (
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/reconciler"
)

type toolsets struct {
	*System
	passive
}

// Reconcile resolves the toolset's names and globs against the skills and the connected servers.
func (c toolsets) Reconcile(p *reconciler.Pass, t *api.Toolset) error {
	return c.bind(p, tools.Scope{Toolsets: []string{t.Name}}, &t.Status)
}

func (s *System) bind(p *reconciler.Pass, scope tools.Scope, status *api.ToolsStatus) error {
	status.Tools = nil
	library := tools.Collect(usable{p, s.sources}, scope)
	if err := needTools(p, library); err != nil {
		return err
	}
	set, err := s.registry.Bind(library, scope, false)
	if err != nil {
		return unavailable(p, err)
	}
	for _, tool := range set.Tools {
		status.Tools = append(status.Tools, tool.Name)
	}
	if len(set.Warnings) > 0 {
		p.Degrade("PolicyUnused", "%s", strings.Join(set.Warnings, "; "))
	}
	return nil
}
