package controllers

import (
	"leather/api"
	"leather/reconciler"
)

type queueController struct{ nothingToStop }

// Reconcile has nothing to start: consumers and intake read a queue's limits, and are its dependants.
func (queueController) Reconcile(*reconciler.Pass, *api.Queue) error { return nil }
