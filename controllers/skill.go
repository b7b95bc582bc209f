package controllers

import (
	"leather/api"
	"leather/internal/tools"
	"leather/reconciler"
)

type skills struct {
	*System
	passive
}

// Reconcile checks that each of the skill's tools can be called.
func (c skills) Reconcile(p *reconciler.Pass, s *api.Skill) error {
	return c.bind(p, tools.Scope{Skills: []string{s.Name}}, &s.Status)
}
