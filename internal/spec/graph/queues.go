package graph

import (
	"slices"
	"strings"

	"leather/api"
	"leather/store"
)

// addConsumedQueues comes first, so that whatever feeds a queue finds its consumer's node.
// The kinds that come last in the flow are taken first, as their pipelines are drawn on top.
func (b *builder) addConsumedQueues(resources []api.Object) {
	resources = slices.Clone(resources)
	slices.SortStableFunc(resources, func(x, y api.Object) int { return api.KindOf(y).FlowOrder - api.KindOf(x).FlowOrder })
	for _, obj := range resources {
		if input := api.Reads(obj); input != (api.Input{}) {
			b.inputNode(input)
		}
	}
}

func (b *builder) inputNode(input api.Input) *Node {
	if input.Prefix != "" {
		return b.prefixNode(input.Prefix + "/")
	}
	return b.queueNode(input.Queue)
}

func (b *builder) prefixNode(start string) *Node {
	b.prefixes[start] = true
	return b.queueNode(start + "*")
}

func (b *builder) queueNode(name string) *Node {
	ref := api.Ref{Kind: api.KindQueue, Name: name}
	n, isNew := b.node(ref.String(), ref)
	if !isNew {
		return n
	}
	if limits := api.QueueLimits(b.catalog, name); limits != nil {
		n.Declared = limits.Name == name
		n.setConditions(limits)
	}
	return n
}

// known returns the node that already stands for a queue, or nil.
func (b *builder) known(name string) *Node {
	if n := b.byID["queue/"+name]; n != nil {
		return n
	}
	for end := len(name); end >= 0; end-- {
		if b.prefixes[name[:end]] {
			return b.prefixNode(name[:end])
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
		return b.prefixNode(start)
	}
	return b.queueNode(name)
}

// queueOrPrefix is like queue, but puts single-use queues that nothing names under their prefix.
func (b *builder) queueOrPrefix(name string) *Node {
	if first, _, nested := strings.Cut(name, "/"); nested && b.known(name) == nil {
		return b.prefixNode(first + "/")
	}
	return b.queue(name)
}

// finishQueues adds the queues that only exist, and what each holds.
func (b *builder) finishQueues(holding []*store.Counts) {
	for _, obj := range b.catalog.List(api.KindQueue) {
		if name := obj.Head().Name; !b.prefixes[name+"/"] {
			b.queue(name)
		}
	}
	for _, held := range holding {
		n := b.byID["queue/"+held.Queue]
		if home, dead := strings.CutSuffix(held.Queue, store.DeadSuffix); dead {
			b.queueOrPrefix(home).Dead += held.Waiting
		} else {
			n = b.queueOrPrefix(held.Queue)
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
