package graph

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
)

func (n *Node) setConditions(obj api.Object) {
	if c := obj.CommonStatus().Condition(api.Ready); c != nil && c.Status != metav1.ConditionTrue {
		n.Ready, n.Reason, n.Message = c.Status, c.Reason, c.Message
	}
	for _, warning := range warnings(obj) {
		n.warn(warning)
	}
}

func (n *Node) warn(warning string) {
	n.Warning = strings.TrimPrefix(n.Warning+"; "+warning, "; ")
}

// warnings returns what is amiss with a resource besides its readiness: a broken file, a refused revision, or what degrades it.
func warnings(obj api.Object) (found []string) {
	for _, c := range obj.CommonStatus().Conditions {
		amiss := metav1.ConditionFalse
		if c.Type == api.Degraded {
			amiss = metav1.ConditionTrue
		}
		if c.Type != api.Ready && c.Status == amiss {
			found = append(found, c.Message)
		}
	}
	return found
}

// addTrouble has each node tell of the trouble behind it, and lists that of which none tells.
func (b *builder) addTrouble(resources []api.Object) {
	judges := map[api.Ref][]api.Ref{}
	for _, obj := range resources {
		if subject, ok := api.SubjectOf(obj); ok {
			judges[subject] = append(judges[subject], obj.Ref())
		}
	}
	for _, obj := range resources {
		if n := b.byID[obj.Ref().String()]; n != nil {
			n.Cause = b.rootCause(obj)
			b.warnOfUsed(n, obj, judges)
		}
	}
	for _, obj := range resources {
		if ref := obj.Ref(); b.byID[ref.String()] == nil && !b.told[ref] {
			b.addElsewhere(obj)
		}
	}
}

// rootCause follows what a resource waits for to its end. It returns "" if that waits for none.
func (b *builder) rootCause(obj api.Object) (cause string) {
	var passed []api.Ref
	for on := obj.CommonStatus().WaitingFor; on != nil && !slices.Contains(passed, *on); on = obj.CommonStatus().WaitingFor {
		passed, b.told[*on] = append(passed, *on), true
		obj = b.catalog.Get(*on)
		if obj == nil {
			return on.String() + " does not exist"
		}
		if ready := obj.CommonStatus().Condition(api.Ready); ready != nil {
			cause = on.String() + ": " + ready.Message
		}
	}
	return cause
}

// warnOfUsed gives a node the warnings of all that its resource uses or is judged by, except for those that have a node.
func (b *builder) warnOfUsed(n *Node, obj api.Object, judges map[api.Ref][]api.Ref) {
	used := []api.Object{obj}
	for i := 0; i < len(used); i++ {
		refs := slices.Clone(judges[used[i].Ref()])
		for _, reference := range api.References(used[i]) {
			refs = append(refs, reference.Ref)
		}
		for _, ref := range refs {
			next := b.catalog.Get(ref)
			if next == nil || b.byID[ref.String()] != nil || slices.Contains(used, next) {
				continue
			}
			used = append(used, next)
			for _, warning := range warnings(next) {
				n.warn(ref.String() + ": " + warning)
				b.told[ref] = true
			}
		}
	}
}

// addElsewhere lists a resource that has no node, if it is in trouble. One that has been stopped on purpose is not.
func (b *builder) addElsewhere(obj api.Object) {
	n := &Node{ID: obj.Ref().String(), Ref: obj.Ref(), Declared: true, Ready: metav1.ConditionTrue}
	n.setConditions(obj)
	stopped := n.Reason == api.ReasonSuspended || n.Reason == api.ReasonSourceInactive
	if !stopped && (n.Ready == metav1.ConditionFalse || n.Warning != "") {
		b.Elsewhere = append(b.Elsewhere, n)
	}
}
