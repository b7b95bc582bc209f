package graph

import (
	"cmp"
	"slices"
)

// layOut puts each node one column after the farthest that leads to it.
func (b *builder) layOut() {
	const open, closed = 1, 2
	state, reached := map[*Node]int{}, map[*Node]int{}
	var finished []*Node
	var visit func(*Node)
	visit = func(n *Node) {
		state[n] = open
		reached[n] = len(reached)
		for _, e := range n.out {
			e.Back = state[e.to] == open
			if state[e.to] == 0 {
				visit(e.to)
			}
		}
		state[n] = closed
		finished = append(finished, n)
	}
	// Entering where work does decides which edge of a cycle is the one that leads back.
	entries := slices.DeleteFunc(slices.Clone(b.Nodes), func(n *Node) bool { return len(n.in) > 0 })
	for _, n := range append(entries, b.Nodes...) {
		if state[n] == 0 {
			visit(n)
		}
	}
	for _, n := range slices.Backward(finished) {
		for _, e := range n.out {
			if !e.Back {
				e.to.Column = max(e.to.Column, n.Column+1)
			}
		}
	}
	b.numberGroups()
	slices.SortFunc(b.Nodes, func(x, y *Node) int {
		return cmp.Or(cmp.Compare(x.Column, y.Column), cmp.Compare(x.Group, y.Group), cmp.Compare(reached[x], reached[y]))
	})
}

func (b *builder) numberGroups() {
	seen, group := map[*Node]bool{}, 0
	var join func(*Node)
	join = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n], n.Group = true, group
		for _, e := range slices.Concat(n.in, n.out) {
			join(e.from)
			join(e.to)
		}
	}
	for _, n := range b.Nodes {
		if !seen[n] {
			join(n)
			group++
		}
	}
}
