package load

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/pack"
	"leather/internal/spec/load/short"
)

// declaredSource is a Source, with the lines of its fields if its file has just been read.
type declaredSource struct {
	*api.Source
	decl *short.Decl
}

// place returns where a field of the Source stands, as closely as that is known.
func (s declaredSource) place(field string) (file string, line int) {
	switch {
	case s.Origin.File == "":
		return s.Ref().String(), 0
	case s.decl == nil:
		return s.Origin.File, s.Origin.Line
	}
	line, _ = s.decl.Position(field)
	return s.Origin.File, line
}

func (s declaredSource) problem(field, format string, args ...any) Problem {
	p := Problem{Key: strings.TrimPrefix(field, "spec."), Message: fmt.Sprintf(format, args...)}
	p.File, p.Line = s.place(field)
	return p
}

func (s declaredSource) isRelative() bool {
	return !filepath.IsAbs(s.Spec.Path) && !strings.HasPrefix(s.Spec.Path, "~")
}

func (s declaredSource) values() (values []pack.Value) {
	for name, text := range s.Spec.Values {
		value := pack.Value{Name: name, Text: text}
		value.File, value.Line = s.place("spec.values." + name)
		values = append(values, value)
	}
	slices.SortFunc(values, func(a, b pack.Value) int { return strings.Compare(a.Name, b.Name) })
	return values
}

// patch applies one of a Source's patches to each resource that it is aimed at.
func (r *Result) patch(s declaredSource, index int) (problems []Problem) {
	patch, field := s.Spec.Patches[index], fmt.Sprintf("spec.patches[%d]", index)
	matched := false
	for i, obj := range r.Objects {
		if !patch.Target.Matches(obj) {
			continue
		}
		matched = true
		result, faults := patched(obj, patch)
		for _, fault := range faults {
			problems = append(problems, s.problem(field+".patch", "on %s, %s", obj.Ref(), fault))
		}
		origin := &result.Head().Origin
		applied := fmt.Sprintf("patches[%d] of %s", index, s.Ref())
		if s.Origin.File != "" {
			applied += ", in " + s.Origin.File
		}
		origin.Patches = append(slices.Clone(origin.Patches), applied)
		r.Objects[i] = result
	}
	if matched {
		return problems
	}
	var names []string
	for _, obj := range r.Objects {
		if obj.Head().Name != patch.Target.Name {
			names = append(names, obj.Head().Name)
		}
	}
	hint := textx.Suggest(patch.Target.Name, names)
	if name, cut := strings.CutPrefix(patch.Target.Name, s.Spec.NamePrefix); cut && slices.Contains(names, name) {
		hint = fmt.Sprintf("; patches come before the namePrefix, so write %q", name)
	}
	return []Problem{s.problem(field+".target", "matches no resource of %s%s", s.Ref(), hint)}
}

// patched lays a patch over the manifest of a resource, and reads the result as any manifest is read.
func patched(obj api.Object, patch api.Patch) (result api.Object, faults []string) {
	doc, r := manifestOf(obj), &node.Report{}
	for _, changes := range node.Parse(string(patch.Patch), false, r) {
		doc = merge(doc, changes)
	}
	d := node.Decoder{Report: r}.Decode(obj.Head().Kind, 0, node.Get(doc, "metadata"), node.Get(doc, "spec"))
	d.Object.Head().Name, d.Object.Head().Origin = obj.Head().Name, obj.Head().Origin
	for _, p := range r.Problems {
		if !p.Warning {
			faults = append(faults, fmt.Sprintf("field %q: %s", p.Key, p.Message))
		}
	}
	api.Default(d.Object)
	for _, fault := range Validate(d.Object) {
		if !d.Reported(fault.Path) {
			faults = append(faults, fault.Error())
		}
	}
	return d.Object, faults
}

// merge is RFC 7386 over nodes, which keep the order of a schema's keys and the spelling of numbers. It changes target.
func merge(target, patch *yaml.Node) *yaml.Node {
	if !node.IsMap(patch) {
		return patch
	}
	if !node.IsMap(target) {
		target = node.Map(0)
	}
	for key, value := range node.Pairs(patch) {
		if node.IsNull(value) {
			node.Take(target, key.Value)
		} else {
			node.Set(target, key.Value, merge(node.Get(target, key.Value), value))
		}
	}
	return target
}

// prefix renames the resources, and the references among them.
func (r *Result) prefix(s declaredSource) (problems []Problem) {
	names := pack.NamesOf(r.Objects, s.Spec.NamePrefix)
	decls := make(map[api.Ref]*short.Decl, len(r.Objects))
	for i, obj := range r.Objects {
		renamed, err := names.Prefixed(obj)
		if err != nil {
			return []Problem{s.problem("spec.namePrefix", "on %s, %v", obj.Ref(), err)}
		}
		for _, fault := range api.Validate(renamed) {
			problems = append(problems, s.problem("spec.namePrefix", "on %s, %v", obj.Ref(), fault))
		}
		r.Objects[i], decls[renamed.Ref()] = renamed, r.decls[obj.Ref()]
	}
	r.decls = decls
	return problems
}
