// Package statustest checks what must hold of every resource's status, for tests.
package statustest

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
)

// Check returns each rule that the statuses of reconciled resources break.
func Check(objects ...api.Object) (err error) {
	for _, obj := range objects {
		for rule, holds := range rules(obj) {
			if !holds {
				err = errors.Join(err, fmt.Errorf("%s breaks the rule that %s: %+v", obj.Ref(), rule, *obj.CommonStatus()))
			}
		}
	}
	return err
}

func rules(obj api.Object) map[string]bool {
	head, status := obj.Head(), obj.CommonStatus()
	synced, degraded := status.Condition(api.Synced), status.Condition(api.Degraded)
	explained := true
	current := status.ObservedGeneration == head.Generation
	types := map[string]bool{}
	for _, c := range status.Conditions {
		explained = explained && c.Reason != "" && c.Message != "" && !c.LastTransitionTime.IsZero()
		current = current && c.ObservedGeneration == head.Generation
		types[c.Type] = true
	}
	syncedAgrees := synced != nil && (synced.Status == metav1.ConditionFalse) == (head.Origin.SyncError != "")
	return map[string]bool{
		"Ready is present":                                  types[api.Ready],
		"no condition appears twice":                        len(types) == len(status.Conditions),
		"each condition has a reason, a message and a time": explained,
		"it describes the current generation":               current,
		"what is ready waits for nothing":                   !api.IsReady(obj) || status.WaitingFor == nil,
		"what is suspended is not ready":                    !api.IsSuspended(obj) || !api.IsReady(obj),
		"Synced is false just while a file is at fault":     syncedAgrees,
		"Degraded is present only while true":               degraded == nil || degraded.Status == metav1.ConditionTrue,
	}
}
