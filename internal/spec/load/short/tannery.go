package short

import (
	"cmp"
	"fmt"
	"path"
	"strconv"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/spec/load/node"
)

func (rd *reader) tannery(doc *yaml.Node) {
	rd.dir(doc, "hide_dir", &rd.HideDir)
	rd.dir(doc, "artifact_dir", &rd.ArtifactDir)
	rd.dir(doc, "curing_dir", &rd.CuringDir)
	rd.queues(node.Take(doc, "queues"))
	rd.webhooks(rd.entries(doc, "webhooks"))
	rd.routes(rd.entries(doc, "routes"))
	rd.warnUnknown(doc, "hide_dir", "artifact_dir", "curing_dir", "queues", "webhooks", "routes")
}

func (rd *reader) dir(doc *yaml.Node, key string, dir *string) {
	n := node.Take(doc, key)
	if node.IsMap(n) || node.IsList(n) {
		rd.Errorf(n.Line, key, "must be a path")
	}
	*dir = cmp.Or(node.String(n), *dir)
}

func (rd *reader) queues(queues *yaml.Node) {
	if !node.IsMap(queues) && len(node.Items(queues)) > 0 {
		rd.Errorf(queues.Line, "queues", "must be a map from each queue's name to its limits")
	}
	for name, limits := range node.Pairs(queues) {
		if !node.IsMap(limits) && !node.IsNull(limits) {
			rd.Errorf(name.Line, name.Value, "must be a map, with keys such as \"concurrency\"")
			continue
		}
		m := node.Map(name.Line, limits.Content...)
		node.Take(m, "poll_interval")
		node.Set(m, "name", name)
		rd.declare(api.KindQueue, m, "poll_interval")
	}
}

func (rd *reader) webhooks(entries []*yaml.Node) {
	names, paths := namesOf(entries), map[string]int{}
	for _, m := range entries {
		name, at := node.String(node.Get(m, "name")), node.String(node.Get(m, "path"))
		if name == "" && at == "" {
			rd.Errorf(m.Line, "name", "is required, unless path is set")
			continue
		}
		at = cmp.Or(at, "/webhooks/"+name)
		if line, taken := paths[at]; taken {
			rd.Warnf(m.Line, "path", "the webhook on line %d already has %s, so this one is left out", line, at)
			continue
		}
		paths[at] = m.Line
		if rd.name(m, path.Base(at), names) != name {
			node.Set(m, "path", node.Scalar(at, m.Line))
		}
		rd.declare(api.KindWebhook, m)
	}
}

func (rd *reader) routes(entries []*yaml.Node) {
	names := namesOf(entries)
	for i, m := range entries {
		rd.name(m, node.String(node.Get(node.Get(m, "match"), "source"))+"-"+node.String(node.Get(m, "curing")), names)
		if node.Get(m, "order") == nil {
			node.Set(m, "order", node.Scalar(strconv.Itoa(i+1), m.Line))
		}
		rd.declare(api.KindRoute, m)
	}
}

// namesOf maps each name to the first entry that has it.
func namesOf(entries []*yaml.Node) map[string]*yaml.Node {
	names := map[string]*yaml.Node{}
	for _, m := range entries {
		if name := node.String(node.Get(m, "name")); names[name] == nil {
			names[name] = m
		}
	}
	return names
}

// name gives m a name of its own and returns it: to classic leather, the names
// of routes and webhooks are only labels.
func (rd *reader) name(m *yaml.Node, fallback string, names map[string]*yaml.Node) string {
	typed := node.String(node.Get(m, "name"))
	stem := cmp.Or(typed, fallback)
	name := stem
	for i := 2; names[name] != nil && names[name] != m; i++ {
		name = fmt.Sprintf("%s-%d", stem, i)
	}
	names[name] = m
	if name != typed {
		node.Set(m, "name", node.Scalar(name, m.Line))
	}
	if name != typed && typed != "" {
		rd.Warnf(m.Line, "name", "%q is also used on line %d, so this one is named %q", typed, names[typed].Line, name)
	}
	return name
}
