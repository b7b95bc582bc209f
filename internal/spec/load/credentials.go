package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/pack"
)

// literalCredentials finds the credentials that would be stored as written. A short file has none left by now.
func literalCredentials(texts []api.Text) (faults []api.FieldError) {
	for i, t := range texts {
		literal := secret.IsLiteral(t.Name, t.Text)
		if t.Field == "args" && i > 0 {
			literal = secret.IsLiteralArgument(texts[i-1].Text, t.Text)
		}
		if t.TakesSecret && literal {
			faults = append(faults, api.FieldError{Path: t.Path, Message: node.NoLiteral + "; " +
				"write {{env:NAME}} in its place, or the whole value as " + node.References})
		}
	}
	return faults
}

// sourceCredentials finds those in the values and the patches of a Source, which is stored before its files are read.
func sourceCredentials(s *api.Source) (faults []api.FieldError) {
	for _, name := range slices.Sorted(maps.Keys(s.Spec.Values)) {
		if secret.IsLiteral(name, s.Spec.Values[name]) {
			faults = append(faults, api.FieldError{Path: "spec.values." + name, Message: pack.NoCredential})
		}
	}
	for i, patch := range s.Spec.Patches {
		if credentialIn(patch) {
			faults = append(faults, api.FieldError{
				Path: fmt.Sprintf("spec.patches[%d].patch", i), Message: node.NoLiteral + "; write " + node.References,
			})
		}
	}
	return faults
}

// credentialIn reports whether a patch would put a credential into a resource of any kind that it may meet.
func credentialIn(patch api.Patch) bool {
	refused := func(fault string) bool { return strings.Contains(fault, node.NoLiteral) }
	for _, kind := range api.Kinds() {
		blank, isResource := kind.New("").(api.Object)
		if !isResource || !(api.PatchTarget{Kind: patch.Target.Kind}).Matches(blank) {
			continue
		}
		if _, faults := patched(blank, patch); slices.ContainsFunc(faults, refused) {
			return true
		}
	}
	return false
}
