package controllers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/work/cluster"
	"leather/reconciler"
	"leather/store"
)

// statusAggregator is how the leader keeps each stored status equal to what the nodes' reports add up to.
type statusAggregator struct {
	store *store.Store
	rules statusRules
	// stored is the resources as of a resourceVersion.
	stored  api.Set
	version int64
	// upToDate holds the resources whose stored status needs no change for the present reports.
	upToDate map[api.Ref]bool
	reports  []statusReport
}

// statusReport is the statuses that one node has published.
type statusReport struct {
	node     string
	leader   bool
	packed   []byte
	statuses map[string]reportedStatus
}

func newStatusAggregator(st *store.Store, rules statusRules) *statusAggregator {
	return &statusAggregator{store: st, rules: rules, stored: api.Set{}, upToDate: map[api.Ref]bool{}}
}

// storeStatuses writes the statuses that the peers' reports have changed. ctx is fenced on this node's lead.
func (a *statusAggregator) storeStatuses(ctx context.Context, peers peerList) error {
	if err := a.readResources(ctx); err != nil {
		return err
	}
	a.readReports(peers)
	var updates []store.StatusUpdate
	for ref, stored := range a.stored {
		if a.upToDate[ref] {
			continue
		}
		next, events := aggregateStatus(stored, a.reports, a.rules)
		if next == nil || encodeStatus(stored) == encodeStatus(next) {
			a.upToDate[ref] = true
		} else if !peers.isPremature(next) {
			updates = append(updates, store.StatusUpdate{Object: next, Events: events})
		}
	}
	if len(updates) == 0 {
		return nil
	}
	// A resource that has changed meanwhile is skipped, and aggregated at the next sync.
	err := a.store.UpdateStatusesAt(ctx, a.version, updates)
	if errors.Is(err, cluster.ErrNotLeader) {
		return nil
	}
	return err
}

// readResources brings stored up to date.
func (a *statusAggregator) readResources(ctx context.Context) error {
	changes, err := a.store.Read(ctx).Changes(a.version)
	for _, change := range changes {
		obj := change.Object
		a.version = obj.Head().ResourceVersion
		delete(a.upToDate, obj.Ref())
		if change.Deleted {
			delete(a.stored, obj.Ref())
		} else {
			a.stored[obj.Ref()] = obj
		}
	}
	return err
}

// readReports takes in the peers' statuses, and marks the resources that they change for aggregation.
func (a *statusAggregator) readReports(peers peerList) {
	before := a.reports
	a.reports = nil
	sameNodes := true
	for _, p := range peers.all {
		var last statusReport
		i := slices.IndexFunc(before, func(r statusReport) bool { return r.node == p.name && r.leader == p.leader })
		if i >= 0 {
			last = before[i]
		}
		report := statusReport{node: p.name, leader: p.leader, packed: p.report.Statuses, statuses: last.statuses}
		if !bytes.Equal(last.packed, report.packed) {
			report.statuses = unpackStatuses(report.packed)
			maps.DeleteFunc(a.upToDate, func(ref api.Ref, _ bool) bool {
				return last.statuses[ref.String()] != report.statuses[ref.String()]
			})
		}
		if report.statuses != nil {
			a.reports = append(a.reports, report)
			sameNodes = sameNodes && i >= 0
		}
	}
	if !sameNodes || len(before) != len(a.reports) {
		clear(a.upToDate)
	}
}

// statusOf returns an object that holds the node's status of a resource, or nil if it is yet to reconcile that spec.
func (r statusReport) statusOf(stored api.Object) api.Object {
	reported := r.statuses[stored.Ref().String()]
	if reported.Version != specVersion(stored) {
		return nil
	}
	obj := api.FindKind(stored.Head().Kind).New("").(api.Object)
	*obj.Head() = *stored.Head()
	err := json.Unmarshal([]byte(reported.Status), obj.StatusValue())
	if err != nil || obj.CommonStatus().Condition(api.Ready) == nil {
		return nil
	}
	return obj
}

// aggregateStatus returns a resource with the status of the node on which it does best, the leader among equals.
// It returns nil while a node that is yet to answer might do better.
func aggregateStatus(stored api.Object, reports []statusReport, rules statusRules) (api.Object, []api.Event) {
	var (
		nodes    []api.NodeStatus
		answered int
		best     api.Object
	)
	for _, report := range reports {
		obj := report.statusOf(stored)
		if obj == nil {
			pending := api.NodeStatus{Name: report.node, Ready: string(metav1.ConditionUnknown), Reason: api.ReasonPending}
			nodes = append(nodes, pending)
			continue
		}
		nodes = append(nodes, rules.nodeStatus(report.node, obj))
		answered++
		if best == nil || rank(obj) < rank(best) || rank(obj) == rank(best) && report.leader {
			best = obj
		}
	}
	if best == nil || answered < len(reports) && rank(best) > 0 {
		return nil, nil
	}
	slices.SortFunc(nodes, func(a, b api.NodeStatus) int { return strings.Compare(a.Name, b.Name) })
	status := best.CommonStatus()
	status.Nodes = nodes
	markUnschedulable(status.Condition(api.Ready))
	// Events and transition times come from comparing with the stored conditions.
	conditions := status.Conditions
	status.Conditions = slices.Clone(stored.CommonStatus().Conditions)
	return best, reconciler.SetConditions(best, conditions)
}

// rank is 0 for ready and not degraded, and rises as a node has less to do with the resource.
func rank(obj api.Object) int {
	ready := obj.CommonStatus().Condition(api.Ready)
	if ready.Status == metav1.ConditionTrue && obj.CommonStatus().Condition(api.Degraded) == nil {
		return 0
	}
	statuses := []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionUnknown, metav1.ConditionFalse}
	if i := slices.Index([]string{api.ReasonStandby, reasonPathNotFound, reasonNoMatchingNode}, ready.Reason); i >= 0 {
		return 1 + len(statuses) + i
	}
	return 1 + slices.Index(statuses, ready.Status)
}
