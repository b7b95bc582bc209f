package tools

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// DefaultApprovalTimeout is how long a call waits for a decision if no toolset says.
const DefaultApprovalTimeout = 24 * time.Hour

// namesOf returns every name by which the library reaches what t calls, so that
// a rule about one of them cannot be dodged through another.
func (l *Library) namesOf(t *Tool) []string {
	names := []string{t.spec.Name}
	if readers := []string{"read_skill", "load_skill"}; t.builtin != nil && slices.Contains(readers, t.spec.Name) {
		return readers
	}
	if t.spec.MCP == nil {
		return names
	}
	names = append(names, qualify(t.spec.MCP.Server, t.spec.MCP.Tool))
	for _, skill := range l.Skills {
		for _, alias := range skill.Tools {
			if alias.MCP != nil && *alias.MCP == *t.spec.MCP {
				names = append(names, alias.Name)
			}
		}
	}
	return names
}

// applyPolicy marks t as all the library's toolsets say, whichever scope it is
// in. A toolset's globs cover its own tools, so that "*" means those; a tool
// that it names outright needs approval even if it is not among them.
func (l *Library) applyPolicy(t *Tool) {
	if l.Parent != nil {
		l.Parent.applyPolicy(t)
	}
	names := l.namesOf(t)
	for _, toolset := range l.Toolsets {
		member := matchAny(toolset.Tools, names...)
		if member && matchAny(toolset.Idempotent, names...) {
			t.Idempotent = true
		}
		approval := toolset.RequireApproval
		if !member {
			approval = slices.DeleteFunc(slices.Clone(approval), isGlob)
		}
		if matchAny(approval, names...) {
			timeout := cmp.Or(toolset.ApprovalTimeout.Std(), DefaultApprovalTimeout)
			t.NeedsApproval = true
			t.ApprovalTimeout = min(timeout, cmp.Or(t.ApprovalTimeout, timeout))
		}
	}
}

// Under returns a copy of l in which the policy of parent's toolsets holds too.
func (l *Library) Under(parent *Library) *Library {
	child := *l
	child.Parent = &Library{Skills: parent.Skills, Toolsets: parent.Toolsets, Parent: parent.Parent}
	return &child
}

// checkPolicy warns of each entry of a toolset's policy that matches none of its tools.
func (b *binder) checkPolicy(name string, members []*Tool) {
	var names []string
	for _, t := range members {
		names = append(names, b.lib.namesOf(t)...)
	}
	slices.Sort(names)
	check := func(field, effect string, entries []string) {
		for _, entry := range entries {
			if matchAny([]string{entry}, names...) {
				continue
			}
			warning := fmt.Sprintf("toolset %q: %s entry %q matches none of its tools, so %s", name, field, entry, effect)
			// The usual slip is to leave out the server.
			if i := slices.IndexFunc(names, func(n string) bool { return match(qualify("*", entry), n) }); i >= 0 {
				entry = names[i]
			}
			if near := nearest(entry, names); near != "" {
				warning += fmt.Sprintf("; did you mean %q?", near)
			} else {
				warning += fmt.Sprintf("; remove it, or use a name that leather describe toolset/%s lists", name)
			}
			if !slices.Contains(b.set.Warnings, warning) {
				b.set.Warnings = append(b.set.Warnings, warning)
			}
		}
	}
	check("requireApproval", "no call waits for approval because of it", b.lib.Toolsets[name].RequireApproval)
	check("idempotent", "it has no effect", b.lib.Toolsets[name].Idempotent)
}
