package controllers

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
)

// nodeDescriber is a controller that words the message of a node on which the resource is ready.
type nodeDescriber interface{ describeOnNode(obj api.Object) string }

// statusRules holds the controller of each kind, which may be a [nodeDescriber].
type statusRules map[string]any

// nodeStatus returns a node's line in the stored status, given the status that it has found.
func (r statusRules) nodeStatus(node string, obj api.Object) api.NodeStatus {
	ready := obj.CommonStatus().Condition(api.Ready)
	line := api.NodeStatus{Name: node, Ready: string(ready.Status), Reason: ready.Reason, Message: ready.Message}
	if ready.Status != metav1.ConditionTrue {
		return line
	}
	if c, ok := r[obj.Head().Kind].(nodeDescriber); ok {
		line.Message = c.describeOnNode(obj)
	}
	if degraded := obj.CommonStatus().Condition(api.Degraded); degraded != nil {
		line.Reason, line.Message = degraded.Reason, degraded.Message
	}
	return line
}
