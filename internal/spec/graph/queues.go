package graph

import (
	"slices"
	"strings"

	"leather/api"
	"leather/internal/work/intake"
	"leather/store"
)

// addConsumedQueues comes first, so that whatever feeds a queue finds its consumer's node.
func (b *builder) addConsumedQueues() {
	for _, obj := range b.catalog.List(api.KindCuring) {
		b.consumedBy(obj.(*api.Curing))
	}
	for _, obj := range b.catalog.List(api.KindLifecycle) {
		if name := obj.(*api.Lifecycle).Spec.QueueInput; name != "" {
			b.queueNode(name)
		}
	}
}

func (b *builder) consumedBy(c *api.Curing) *Node {
	if c.Spec.QueuePrefix != "" {
		return b.stem(c.Spec.QueuePrefix + "/")
	}
	return b.queueNode(c.Spec.Queue)
}

func (b *builder) stem(start string) *Node {
	b.stems[start] = true
	return b.queueNode(start + "*")
}

func (b *builder) queueNode(name string) *Node {
	ref := api.Ref{Kind: api.KindQueue, Name: name}
	n, isNew := b.node(ref.String(), ref)
	if !isNew {
		return n
	}
	if limits := intake.Limits(b.catalog, name); limits != nil {
		n.Declared = limits.Name == name
		n.takeStatus(limits)
	}
	return n
}

// known returns the node that already stands for a queue, or nil.
func (b *builder) known(name string) *Node {
	if n := b.byID["queue/"+name]; n != nil {
		return n
	}
	for end := len(name); end >= 0; end-- {
		if b.stems[name[:end]] {
			return b.stem(name[:end])
		}
	}
	return nil
}

// queue returns the node for a queue's name or pattern.
func (b *builder) queue(name string) *Node {
	if n := b.known(name); n != nil {
		return n
	}
	if start, _, isPattern := strings.Cut(name, "{{"); isPattern {
		return b.stem(start)
	}
	return b.queueNode(name)
}

// holder is like queue, but puts single-use queues that nothing names under their prefix.
func (b *builder) holder(name string) *Node {
	if first, _, nested := strings.Cut(name, "/"); nested && b.known(name) == nil {
		return b.stem(first + "/")
	}
	return b.queue(name)
}

// finishQueues adds the queues that only exist, and what each holds.
func (b *builder) finishQueues(holding []*store.Counts) {
	for _, obj := range b.catalog.List(api.KindQueue) {
		if name := obj.Head().Name; !b.stems[name+"/"] {
			b.queue(name)
		}
	}
	for _, held := range holding {
		n := b.byID["queue/"+held.Queue]
		if home, dead := strings.CutSuffix(held.Queue, store.DeadSuffix); dead {
			b.holder(home).Dead += held.Waiting
		} else {
			n = b.holder(held.Queue)
		}
		if n != nil {
			n.Depth, n.Running, n.Parked = n.Depth+held.Waiting, n.Running+held.Running, n.Parked+held.Parked
		}
	}
	for _, n := range slices.Clone(b.Nodes) {
		if n.Kind != api.KindQueue {
			continue
		}
		if len(n.out) == 0 && n.Warning == "" && (n.Depth > 0 || len(n.in) > 0) {
			n.Warning = "nothing consumes this queue, so its items wait"
		}
		if dead := b.byID[n.ID+store.DeadSuffix]; dead != nil {
			for _, e := range n.out {
				b.connect(e.to, dead, "dead letters")
			}
		}
	}
}
