package api

import "fmt"

// KindTool is the kind of a [Reference] to a tool. A tool is no resource: a Skill, an MCPServer or leather itself has it.
const KindTool = "Tool"

// Reference is a field of a spec that names another resource, or a tool. The name of a skill or a tool may be a glob.
type Reference struct {
	// Path is as in [FieldError].
	Path string
	Ref
	// Optional says that the resource runs, as Degraded, while what is named does not exist.
	Optional bool
}

// References returns all that obj's spec names, in the order of its fields.
func References(obj Object) []Reference {
	var refs referenceList
	if spec, ok := obj.SpecValue().(interface{ references(*referenceList) }); ok {
		spec.references(&refs)
	}
	return refs
}

// SubjectOf returns the resource that obj decides about although it is not named there, such as an Eval's Agent.
// obj may be nil.
func SubjectOf(obj Object) (subject Ref, ok bool) {
	if obj == nil {
		return Ref{}, false
	}
	spec, ok := obj.SpecValue().(interface{ Subject() Ref })
	if !ok {
		return Ref{}, false
	}
	return spec.Subject(), true
}

type referenceList []Reference

// need adds a field that may be unset.
func (l *referenceList) need(path, kind, name string) { l.add(path, kind, name, false) }

// want adds an optional field that may be unset.
func (l *referenceList) want(path, kind, name string) { l.add(path, kind, name, true) }

func (l *referenceList) add(path, kind, name string, optional bool) {
	if name != "" {
		*l = append(*l, Reference{Path: path, Ref: Ref{Kind: kind, Name: name}, Optional: optional})
	}
}

// each adds a field that is a list of names.
func (l *referenceList) each(path, kind string, names []string, optional bool) {
	for i, name := range names {
		*l = append(*l, Reference{Path: fmt.Sprintf("%s[%d]", path, i), Ref: Ref{Kind: kind, Name: name}, Optional: optional})
	}
}
