// Package controllers keeps what runs equal to the resources. Each kind has a file, whose controller
// compares the spec with what runs and starts, swaps or stops it. Controllers never do the work themselves.
//
// To add a kind, write its type in package api, its controller in a file here, and a line in kinds.go.
//
// manager.go starts and stops the controllers. resolve.go, jobs.go, budget.go, active.go and placement.go
// hold checks that several of them share. membership.go, peers.go, report.go, aggregate.go, statusrules.go
// and mirrors.go matter only when several nodes share a store.
package controllers

import (
	"leather/api"
	"leather/reconciler"
)

// registerKinds lists the controller of each kind.
func (m *Manager) registerKinds() {
	register(m, api.KindAgent, newAgentController(m))
	register(m, api.KindChannel, newChannelController(m))
	register(m, api.KindCuring, newCuringController(m))
	register(m, api.KindEval, newEvalController(m))
	register(m, api.KindLifecycle, newLifecycleController(m))
	register(m, api.KindMCPServer, newMCPServerController(m))
	register(m, api.KindModel, newModelController(m))
	register(m, api.KindNotifier, newNotifierController(m))
	register(m, api.KindQueue, queueController{})
	register(m, api.KindRoute, routeController{})
	register(m, api.KindSkill, newSkillController(m))
	register(m, api.KindSource, m.sources)
	register(m, api.KindToolset, newToolsetController(m))
	register(m, api.KindWebhook, newWebhookController(m))
	register(m, api.KindWorker, newWorkerController(m))
}

func register[T api.Object](m *Manager, kind string, c reconciler.Controller[T]) {
	reconciler.Register(m.deps.Loop, kind, c)
	m.statusRules[kind] = c
}

// nothingToStop is embedded by the controllers of the kinds that run nothing themselves.
type nothingToStop struct{}

// Stop implements [reconciler.Controller].
func (nothingToStop) Stop(string) {}
