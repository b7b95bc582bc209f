package api

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Condition is a Kubernetes-style condition.
type Condition = metav1.Condition

// The condition types.
const (
	// Ready is always present, and true when the resource does its job.
	Ready = "Ready"
	// Synced is false while the resource runs on its last good spec.
	Synced = "Synced"
	// Degraded is true while the resource runs without something it names, or while its runs or deliveries fail.
	Degraded = "Degraded"
	// Progressing is on an Agent with a gate, a rollout or an undo. It is false while its declared revision is refused.
	Progressing = "Progressing"
)

// The reasons that any kind can show.
const (
	ReasonReady          = "Ready"
	ReasonPending        = "Pending"
	ReasonNoServer       = "NoServer"
	ReasonSuspended      = "Suspended"
	ReasonSourceInactive = "SourceInactive"
	// ReasonStandby is a node's word for what another node looks after.
	ReasonStandby = "Standby"
)

// Status is the part of a status that every kind has.
type Status struct {
	ObservedGeneration int64        `json:"observedGeneration,omitempty" doc:"The generation that this status describes."`
	Conditions         []Condition  `json:"conditions,omitempty" doc:"Ready, and Synced, Degraded or Progressing where they apply."`
	WaitingFor         *Ref         `json:"waitingFor,omitempty" doc:"The missing or unready resource that holds this one back."`
	Nodes              []NodeStatus `json:"nodes,omitempty" doc:"What each live node makes of it. Only on PostgreSQL."`
}

// NodeStatus is a resource's condition Ready on one node.
type NodeStatus struct {
	Name    string `json:"name" doc:"The node."`
	Ready   string `json:"ready" doc:"True, False or Unknown."`
	Reason  string `json:"reason" doc:"A stable word."`
	Message string `json:"message,omitempty" doc:"Why, or what runs there."`
}

func (s *Status) common() *Status { return s }

// Condition returns the condition of that type, or nil.
func (s *Status) Condition(conditionType string) *Condition {
	return meta.FindStatusCondition(s.Conditions, conditionType)
}

// IsReady reports whether obj's current spec has been found ready.
func IsReady(obj Object) bool {
	s := obj.CommonStatus()
	return s.ObservedGeneration == obj.Head().Generation && meta.IsStatusConditionTrue(s.Conditions, Ready)
}

// MarkStopped removes from obj's status what is true only while a server runs. Work that was in flight waits again.
func MarkStopped(obj Object) {
	if status, ok := obj.StatusValue().(interface{ stop() }); ok {
		status.stop()
	}
}

// ClearCounters removes from obj's status the figures that change with every run, and that the store has anyway.
func ClearCounters(obj Object) {
	if status, ok := obj.StatusValue().(interface{ clearCounters() }); ok {
		status.clearCounters()
	}
}
