package short

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/spec/load/node"
)

func (rd *reader) lifecycle(top *yaml.Node) {
	instances := rd.entries(top, "instances")
	if len(instances) == 0 {
		if !rd.disabled(top) {
			rd.job(top)
		}
		return
	}
	var dropped, names []string
	disable := node.Take(top, "disable")
	if all, err := node.Bool(node.String(disable)); err != nil {
		for _, name := range words(disable) {
			dropped = append(dropped, name.Value)
		}
	} else if all {
		return
	}
	node.Take(top, "name")
	for _, instance := range instances {
		name := node.String(node.Get(instance, "name"))
		names = append(names, name)
		if name == "" {
			rd.Errorf(instance.Line, "name", "is required in each instance")
		} else if !rd.disabled(instance) && !slices.Contains(dropped, name) {
			rd.job(inherit(top, instance))
		}
	}
	for _, name := range dropped {
		if !slices.Contains(names, name) {
			rd.Warnf(disable.Line, "disable", "no instance is named %q%s", name, textx.Suggest(name, names))
		}
	}
}

func (rd *reader) disabled(m *yaml.Node) bool {
	if n := node.Get(m, "disable"); node.IsList(n) && len(n.Content) == 0 {
		node.Take(m, "disable")
	}
	disable := rd.flag(m, "disable")
	return disable != nil && *disable
}

// words returns the items of a list, or of a bare `a, b`.
func words(n *yaml.Node) []*yaml.Node {
	if text := node.String(n); text != "" {
		n = node.Words(text, n.Line)
	}
	return node.Items(n)
}

// inherit returns top with the instance's keys in place of its own, except
// that the lists of names add up.
func inherit(top, instance *yaml.Node) *yaml.Node {
	job := node.Map(instance.Line, slices.Clone(top.Content)...)
	for key, value := range node.Pairs(instance) {
		if node.IsNull(value) {
			continue
		}
		inherited := node.Take(job, key.Value)
		if key.Value == "skills" || key.Value == "toolsets" || key.Value == "tags" {
			all := slices.Clone(words(inherited))
			for _, name := range words(value) {
				if !slices.ContainsFunc(all, func(n *yaml.Node) bool { return n.Value == name.Value }) {
					all = append(all, name)
				}
			}
			value = node.List(value.Line, all...)
		}
		job.Content = append(job.Content, key, value)
	}
	return job
}

func (rd *reader) job(m *yaml.Node) *Decl {
	if node.String(node.Get(m, "name")) == "" {
		agent := node.String(node.Get(m, "agent"))
		if agent == "" && node.Get(m, "steps") != nil {
			rd.Errorf(m.Line, "name", "is required with steps")
		}
		// With no agent either, that alone is the fault to report.
		node.Set(m, "name", node.Scalar(cmp.Or(agent, "unnamed"), m.Line))
	}
	if output := node.Get(m, "output"); node.IsMap(output) || node.IsList(output) {
		node.Set(m, "output", outputs(output))
	}
	enabled := rd.flag(m, "enabled")
	d := rd.declare(api.KindLifecycle, m, "enabled", "instances", "disable")
	d.enabled = enabled
	spec := &d.Object.(*api.Lifecycle).Spec
	spec.Suspend = spec.Suspend || enabled != nil && !*enabled
	if spec.DayMatch == "" {
		spec.DayMatch = "both"
	}
	return d
}

// outputs returns a list of outputs that each have a type. It leaves n alone,
// as instances share it.
func outputs(n *yaml.Node) *yaml.Node {
	list := node.List(n.Line)
	for _, item := range node.Items(n) {
		if !node.IsMap(item) || node.Get(item, "type") != nil {
			list.Content = append(list.Content, item)
			continue
		}
		rest := node.Map(item.Line, slices.Clone(item.Content)...)
		var made []*yaml.Node
		add := func(kind string, m *yaml.Node) {
			node.Set(m, "type", node.Scalar(kind, m.Line))
			made = append(made, m)
		}
		if node.Get(rest, "path") != nil {
			add(api.OutputFile, node.Move(rest, "path"))
		}
		if queue := node.Move(rest, "queue"); node.String(node.Get(queue, "queue")) != "" {
			add(api.OutputQueue, queue)
		}
		if node.Get(rest, "url") != nil {
			add(api.OutputHTTP, node.Move(rest, "url", "method", "headers"))
		}
		if keep, _ := node.Bool(node.String(node.Take(rest, "artifact"))); keep {
			add(api.OutputArtifact, node.Map(item.Line))
		}
		on := node.Move(rest, "on").Content
		for _, backend := range slices.Concat(words(node.Take(rest, "notify")), words(node.Take(rest, "backend"))) {
			add(api.OutputNotify, node.Map(backend.Line, append([]*yaml.Node{node.Scalar("backend", backend.Line), backend}, on...)...))
		}
		// The other keys, such as when and text, are for each output that the entry has made.
		for _, m := range made {
			m.Content = append(m.Content, rest.Content...)
		}
		if len(made) == 0 && len(rest.Content) > 0 {
			made = append(made, rest)
		}
		list.Content = append(list.Content, made...)
	}
	return list
}
