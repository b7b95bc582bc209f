// Package skill gives a model, and a person in chat, the skills that are read
// on demand: the tools that list, read and execute them, and /NAME.
package skill

import (
	"strings"
	"unicode"

	"leather/api"
)

// Expand turns a typed "/NAME args" into the user message: the skill's
// instructions, then the arguments. It is not ok if the line names no skill that has instructions.
func Expand(cat api.Catalog, line string) (message string, ok bool) {
	name, ok := strings.CutPrefix(strings.TrimSpace(line), "/")
	var args string
	if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
		name, args = name[:i], strings.TrimSpace(name[i:])
	}
	s := api.Lookup[*api.Skill](cat, api.KindSkill, name)
	if !ok || s == nil || !s.Spec.OnDemand() || api.IsSuspended(s) {
		return "", false
	}
	if args == "" {
		return s.Spec.Instructions, true
	}
	return s.Spec.Instructions + "\n\nArguments: " + args, true
}
