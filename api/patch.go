package api

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Patch changes some of the resources that a Source reads.
type Patch struct {
	Target PatchTarget     `json:"target" required:"true" doc:"The resources to change. It is an error if there are none."`
	Patch  json.RawMessage `json:"patch" required:"true" doc:"A JSON merge patch of spec, metadata.labels and metadata.annotations: maps are merged, a list is replaced, and null removes."`
}

// PatchTarget selects the resources that meet all of its fields.
type PatchTarget struct {
	Kind          string `json:"kind,omitempty" doc:"Their kind, such as Agent."`
	Name          string `json:"name,omitempty" doc:"Their name, without the Source's namePrefix."`
	LabelSelector string `json:"labelSelector,omitempty" doc:"Their labels, as -l takes them, such as tier=small."`
}

// Matches reports whether the target selects obj.
func (t PatchTarget) Matches(obj Object) bool {
	head := obj.Head()
	selector, err := labels.Parse(t.LabelSelector)
	if err != nil || !selector.Matches(labels.Set(head.Labels)) {
		return false
	}
	return (t.Kind == "" || FindKind(t.Kind).is(head.Kind)) && (t.Name == "" || t.Name == head.Name)
}

func (k *Kind) is(name string) bool { return k != nil && k.Name == name }

func (p Patch) check(c *checker, at string) {
	if kind := FindKind(p.Target.Kind); p.Target.Kind != "" && (kind == nil || kind.Record) {
		c.fail(at+".target.kind", "%q is no kind of resource, such as Agent or Curing", p.Target.Kind)
	}
	if _, err := labels.Parse(p.Target.LabelSelector); err != nil {
		c.fail(at+".target.labelSelector", "must be a selector such as tier=small: %v", err)
	}
	fields := ObjectFields(p.Patch)
	var stray []string
	for _, key := range sortedKeys(fields) {
		if key != "spec" && key != "metadata" {
			stray = append(stray, key)
		}
	}
	for _, key := range sortedKeys(ObjectFields(fields["metadata"])) {
		if key != "labels" && key != "annotations" {
			stray = append(stray, "metadata."+key)
		}
	}
	const changes = "spec, metadata.labels and metadata.annotations"
	switch {
	case len(stray) > 0:
		c.fail(at+".patch", "cannot hold %s; a patch changes only %s", strings.Join(stray, " or "), changes)
	case len(p.Patch) > 0 && len(ObjectFields(fields["spec"]))+len(ObjectFields(fields["metadata"])) == 0:
		c.fail(at+".patch", "must be a map that changes some of %s", changes)
	}
}
