package plan

import (
	"strings"

	"leather/api"
)

// followSources carries the planned changes of Sources over to their resources, where a Source has them under its own name.
// They are pruned with it, and stay with it when it begins or ceases to adapt its files, so that none is left running unowned.
func (p *planner) followSources() error {
	// The list grows, as a pruned Source may own others.
	for i := 0; i < len(p.plan.Changes); i++ {
		c := p.plan.Changes[i]
		before, ok := c.Before.(*api.Source)
		if !ok || before.Spec.Path == "" || OwnerOf(before) == p.Owner {
			continue
		}
		from, to := OwnerOf(before), ""
		if after, ok := c.After.(*api.Source); ok && after.Spec.Path != "" {
			to = OwnerOf(after)
		}
		prune := c.Verb == Pruned && isNamed(from) && *before.Spec.Prune
		move := to != "" && to != from && (isNamed(from) || isNamed(to))
		if !prune && !move {
			continue
		}
		owned, err := p.read.Owned(from)
		if err != nil {
			return err
		}
		for _, stored := range owned {
			switch {
			case p.plans(stored.Ref()):
			case move:
				moved := stored.Copy()
				moved.Head().Origin.Owner = to
				p.plan.moved = append(p.plan.moved, moved)
			default:
				p.plan.Changes = append(p.plan.Changes, Change{Ref: stored.Ref(), Verb: Pruned, Before: stored, write: true})
			}
		}
	}
	return nil
}

func (p *planner) plans(ref api.Ref) bool {
	for _, c := range p.plan.Changes {
		if c.Ref == ref {
			return true
		}
	}
	return false
}

// isNamed reports whether an owner is a Source that adapts a path.
func isNamed(owner string) bool { return strings.HasPrefix(owner, api.OwnerSource) }
