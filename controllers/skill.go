package controllers

import (
	"leather/api"
	"leather/internal/agent/tools"
	"leather/reconciler"
)

type skillController struct {
	nothingToStop
	binder toolBinder
}

func newSkillController(m *Manager) skillController {
	return skillController{binder: toolBinder{tools: m.deps.Tools, active: m.active}}
}

// Reconcile checks that each of the skill's tools can be called.
func (c skillController) Reconcile(p *reconciler.Pass, s *api.Skill) error {
	if len(s.Spec.Tools) == 0 {
		// Binding reads every other skill, which a pack of hundreds cannot afford for each.
		s.Status.Tools = nil
		return nil
	}
	return c.binder.bind(p, tools.Scope{Skills: []string{s.Name}}, &s.Status)
}
