package controllers

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
)

// finding is what one node makes of a webhook. With no reason, it is yet to reconcile it.
type finding struct {
	status          metav1.ConditionStatus
	reason, message string
}

func (f finding) report(node string, stored *api.Webhook) statusReport {
	report := statusReport{node: node, leader: node == "b", statuses: map[string]reportedStatus{}}
	if f.reason != "" {
		w := stored.Copy().(*api.Webhook)
		w.Status.Conditions = []api.Condition{{Type: api.Ready, Status: f.status, Reason: f.reason, Message: f.message}}
		report.statuses[w.Ref().String()] = reportedStatus{Version: specVersion(w), Status: encodeStatus(w)}
	}
	return report
}

func TestTheStoredStatusIsThatOfTheBestNode(t *testing.T) {
	ready := finding{metav1.ConditionTrue, api.ReasonReady, "ready"}
	broken := func(message string) finding { return finding{metav1.ConditionFalse, "SecretMissing", message} }
	lacking := finding{metav1.ConditionUnknown, reasonPathNotFound, "does not have /srv"}
	const nowhere = "no live node that may run it has /srv; create it, or correct the path"
	for name, c := range map[string]struct{ a, b, want finding }{
		"one ready node will do":                {ready, broken("b"), ready},
		"the leader wins among equals":          {broken("a"), broken("b"), broken("b")},
		"a fault says more than a missing path": {broken("a"), lacking, broken("a")},
		"a path that all lack is a fault":       {lacking, lacking, finding{metav1.ConditionFalse, reasonPathNotFound, nowhere}},
		"a ready node need not wait for others": {ready, finding{}, ready},
		"a fault waits for the other nodes":     {broken("a"), finding{}, finding{}},
	} {
		t.Run(name, func(t *testing.T) {
			stored := &api.Webhook{Header: api.NewHeader(api.KindWebhook, "hook")}
			reports := []statusReport{c.a.report("a", stored), c.b.report("b", stored)}
			obj, _ := aggregateStatus(stored, reports, statusRules{api.KindWebhook: &webhookController{}})
			var got finding
			if w, ok := obj.(*api.Webhook); ok {
				ready := w.Status.Condition(api.Ready)
				got = finding{ready.Status, ready.Reason, ready.Message}
				if len(w.Status.Nodes) != 2 {
					t.Errorf("the nodes are %+v", w.Status.Nodes)
				}
			}
			if diff := cmp.Diff(c.want, got, cmp.AllowUnexported(finding{})); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
