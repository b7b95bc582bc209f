package controllers

import (
	"leather/api"
	"leather/reconciler"
)

type queues struct{ passive }

// Reconcile has nothing to start: consumers and intake read a queue's limits, and are its dependants.
func (queues) Reconcile(*reconciler.Pass, *api.Queue) error { return nil }
