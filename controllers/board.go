package controllers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/work/cluster"
	"leather/reconciler"
	"leather/store"
)

// board is the stored resources, whose statuses the leader keeps equal to the sum of the nodes' reports.
type board struct {
	stored  api.Set
	version int64
	// summed holds the resources whose stored status is the sum of what witnesses say.
	summed    map[api.Ref]bool
	witnesses []witness
}

func (b *board) catchUp(r store.Reader) error {
	changes, err := r.Changes(b.version)
	for _, change := range changes {
		obj := change.Object
		delete(b.summed, obj.Ref())
		if b.stored[obj.Ref()], b.version = obj, obj.Head().ResourceVersion; change.Deleted {
			delete(b.stored, obj.Ref())
		}
	}
	return err
}

type witness struct {
	*store.Node
	packed   []byte
	statuses map[string]nodeStatus
}

// hear takes in the reports, and forgets the sums that they change.
func (b *board) hear(nodes roster) {
	before, same := b.witnesses, 0
	b.witnesses = nil
	for _, p := range nodes.peers {
		w := witness{Node: p.Node, packed: p.Statuses}
		i := slices.IndexFunc(before, func(was witness) bool { return was.Name == p.Name && was.Leader == p.Leader })
		if i >= 0 && bytes.Equal(before[i].packed, w.packed) {
			w.statuses = before[i].statuses
		} else if w.statuses = unpackStatuses(w.packed); w.statuses == nil {
			continue
		} else if i >= 0 {
			maps.DeleteFunc(b.summed, func(ref api.Ref, _ bool) bool { return before[i].statuses[ref.String()] != w.statuses[ref.String()] })
		}
		if b.witnesses = append(b.witnesses, w); i >= 0 {
			same++
		}
	}
	if same != len(before) || same != len(b.witnesses) {
		clear(b.summed)
	}
}

func (b *board) write(ctx context.Context, st *store.Store, nodes roster, fence store.Fence) error {
	if err := b.catchUp(st.Read(ctx)); err != nil {
		return err
	}
	b.hear(nodes)
	changed, events := api.Set{}, map[api.Ref][]api.Event{}
	for ref, stored := range b.stored {
		if b.summed[ref] {
			continue
		}
		if next, told := sum(stored, b.witnesses); next == nil || sameStatus(stored, next) {
			b.summed[ref] = true
		} else if !nodes.belie(next) {
			changed[ref], events[ref] = next, told
		}
	}
	if len(changed) == 0 {
		return nil
	}
	err := st.Update(store.Fenced(ctx, fence), func(tx *store.Tx) error {
		since, err := tx.Changes(b.version)
		for _, change := range since {
			delete(changed, change.Object.Ref()) // its turn comes again
		}
		for ref, obj := range changed {
			err = cmp.Or(err, tx.PutStatus(obj))
			for _, e := range events[ref] {
				err = cmp.Or(err, tx.AddEvent(e.Object, e.Type, e.Reason, e.Message))
			}
		}
		return err
	})
	if errors.Is(err, cluster.ErrNotLeader) {
		return nil
	}
	return err
}

func sameStatus(a, b api.Object) bool {
	x, _ := json.Marshal(a.StatusValue()) // a status always encodes
	y, _ := json.Marshal(b.StatusValue())
	return bytes.Equal(x, y)
}

// sum returns a resource with the status of the node on which it does best, the leader among equals.
// It returns nil while a node that is yet to answer might do better.
func sum(stored api.Object, witnesses []witness) (best api.Object, events []api.Event) {
	var (
		lines   []api.NodeStatus
		hook    api.WebhookStatus
		pending bool
	)
	for _, w := range witnesses {
		obj, said := api.FindKind(stored.Head().Kind).New("").(api.Object), w.statuses[stored.Ref().String()]
		if said.Of != edition(stored) || json.Unmarshal([]byte(said.Status), obj.StatusValue()) != nil || obj.CommonStatus().Condition(api.Ready) == nil {
			pending, lines = true, append(lines, api.NodeStatus{Name: w.Name, Ready: string(metav1.ConditionUnknown), Reason: api.ReasonPending})
			continue
		}
		if lines = append(lines, lineOf(w.Name, obj)); best == nil || rank(obj) < rank(best) || rank(obj) == rank(best) && w.Leader {
			best = obj
		}
		if s, ok := obj.StatusValue().(*api.WebhookStatus); ok {
			hook.Accepted, hook.Rejected = hook.Accepted+s.Accepted, hook.Rejected+s.Rejected
			hook.Unrouted += s.Unrouted
		}
	}
	if best == nil || pending && rank(best) > 0 {
		return nil, nil
	}
	if s, ok := best.StatusValue().(*api.WebhookStatus); ok {
		s.Accepted, s.Rejected, s.Unrouted = hook.Accepted, hook.Rejected, hook.Unrouted
	}
	*best.Head() = *stored.Head()
	status := best.CommonStatus()
	nowhere(status.Condition(api.Ready))
	slices.SortFunc(lines, func(a, b api.NodeStatus) int { return strings.Compare(a.Name, b.Name) })
	conditions := status.Conditions
	status.Nodes, status.Conditions = lines, slices.Clone(stored.CommonStatus().Conditions)
	return best, reconciler.SetConditions(best, conditions)
}

func lineOf(node string, obj api.Object) api.NodeStatus {
	ready := obj.CommonStatus().Condition(api.Ready)
	line := api.NodeStatus{Name: node, Ready: string(ready.Status), Reason: ready.Reason, Message: ready.Message}
	if s, ok := obj.StatusValue().(*api.MCPServerStatus); ok && ready.Status == metav1.ConditionTrue {
		if line.Message = fmt.Sprintf("tools: %d, restarts: %d", len(s.Tools), s.Restarts); s.PID != 0 {
			line.Message += fmt.Sprintf(", pid: %d", s.PID)
		}
	}
	if degraded := obj.CommonStatus().Condition(api.Degraded); degraded != nil && ready.Status == metav1.ConditionTrue {
		line.Reason, line.Message = degraded.Reason, degraded.Message
	}
	return line
}

// rank is 0 for ready and not degraded, and rises as a node has less to do with the resource.
func rank(obj api.Object) int {
	ready := obj.CommonStatus().Condition(api.Ready)
	if ready.Status == metav1.ConditionTrue && obj.CommonStatus().Condition(api.Degraded) == nil {
		return 0
	}
	statuses := []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionUnknown, metav1.ConditionFalse}
	if i := slices.Index([]string{api.ReasonStandby, reasonNotHere, reasonNoMatch}, ready.Reason); i >= 0 {
		return 1 + len(statuses) + i
	}
	return 1 + slices.Index(statuses, ready.Status)
}
