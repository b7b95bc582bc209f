package pack

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
)

// Names are those that the resources of one Source define, and that its namePrefix therefore changes.
// A reference to any other name leads out of the Source, and stays as it is.
type Names struct {
	prefix   string
	declared api.Set
	// queues are those that a resource consumes or is the Queue of. Each also stands for all that are named NAME/anything.
	queues []string
	// origins are the sources of the Webhooks.
	origins []string
	// tools are those of skills that a resource asks for by name, which two copies of a skill would make ambiguous.
	// The others keep their names, which prompts may mention.
	tools []string
}

// NamesOf returns the names that objects define.
func NamesOf(objects []api.Object, prefix string) *Names {
	n := &Names{prefix: prefix, declared: api.NewSet(objects...)}
	var asked []string
	for _, obj := range objects {
		if input := api.Reads(obj); input != (api.Input{}) {
			n.queues = append(n.queues, input.Queue+input.Prefix)
		}
		switch obj := obj.(type) {
		case *api.Queue:
			n.queues = append(n.queues, obj.Name)
		case *api.Webhook:
			n.origins = append(n.origins, api.WebhookSource(obj))
		}
		for _, ref := range api.References(obj) {
			if ref.Kind == api.KindTool {
				asked = append(asked, ref.Name)
			}
		}
	}
	for _, skill := range n.declared.List(api.KindSkill) {
		for _, tool := range skill.(*api.Skill).Spec.Tools {
			if slices.ContainsFunc(asked, func(entry string) bool { return tools.Match(entry, tool.Name) }) {
				n.tools = append(n.tools, tool.Name)
			}
		}
	}
	return n
}

// Prefixed returns a copy of obj under its new name, in which the references lead to the new names.
func (n *Names) Prefixed(obj api.Object) (api.Object, error) {
	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	renamed := api.KindOf(obj).New("").(api.Object)
	if err := json.Unmarshal(data, renamed); err != nil {
		return nil, err
	}
	renamed.Head().Name = n.prefix + obj.Head().Name
	api.Rename(renamed, func(kind, name string) string {
		if n.defines(kind, name) {
			return n.prefix + name
		}
		return name
	})
	switch spec := renamed.SpecValue().(type) {
	case *api.WebhookSpec:
		spec.Path = n.urlPath(spec.Path)
	case *api.SourceSpec:
		spec.NamePrefix = n.prefix + spec.NamePrefix
	case *api.ToolsetSpec:
		// A glob may also cover tools that are not renamed, and they must not lose their approval.
		for _, entry := range obj.(*api.Toolset).Spec.RequireApproval {
			if isGlob(entry) && !strings.Contains(entry, "__") && !slices.Contains(spec.RequireApproval, entry) {
				spec.RequireApproval = append(spec.RequireApproval, entry)
			}
		}
	}
	return renamed, nil
}

// urlPath puts the prefix before the last part of a Webhook's path, which is where the default has the name.
func (n *Names) urlPath(own string) string {
	if own == "" {
		return ""
	}
	start := max(strings.LastIndexByte(strings.TrimRight(own, "/"), '/'), 0) + 1
	return own[:start] + n.prefix + own[start:]
}

// defines reports whether a reference leads to one of the names. A glob that starts with * needs no prefix to match them.
func (n *Names) defines(kind, name string) bool {
	switch kind {
	case api.KindQueue:
		return slices.ContainsFunc(n.queues, func(own string) bool { return leadsTo(name, own) })
	case api.KindOrigin:
		return slices.Contains(n.origins, name)
	case api.KindTool:
		return !strings.HasPrefix(name, "*") && n.definesTool(name)
	case api.KindSkill:
		matches := func(skill api.Object) bool { return matchesName(name, skill.Head().Name) }
		return !strings.HasPrefix(name, "*") && slices.ContainsFunc(n.declared.List(kind), matches)
	}
	return n.declared[api.Ref{Kind: kind, Name: name}] != nil
}

// leadsTo reports whether a queue's name or template can mean a queue, one below it, or its dead letters.
func leadsTo(name, queue string) bool {
	start, _, isTemplate := strings.Cut(name, "{{")
	return name == queue || name == queue+"-dlq" || strings.HasPrefix(name, queue+"/") ||
		isTemplate && strings.HasPrefix(queue, start)
}

func (n *Names) definesTool(entry string) bool {
	serverPart, _, qualified := strings.Cut(entry, "__")
	for _, server := range n.declared.List(api.KindMCPServer) {
		name := server.Head().Name
		if strings.HasPrefix(entry, name+"__") || tools.Match(entry, name+"__") {
			return true
		}
		if (qualified || isGlob(entry)) && tools.Match(serverPart, name) {
			return true
		}
	}
	return slices.ContainsFunc(n.tools, func(tool string) bool { return tools.Match(entry, tool) })
}

func matchesName(glob, name string) bool {
	matches, _ := path.Match(glob, name) // A malformed glob matches only itself.
	return matches || glob == name
}

func isGlob(entry string) bool { return strings.ContainsAny(entry, "*?[") }
