package diff

import (
	"slices"

	"leather/api"
)

// sandbox says what an agent's programs gain and lose.
func (r *Report) sandbox(ref api.Ref) {
	was, now := sandboxOf(r.before, ref), sandboxOf(r.after, ref)
	switch {
	case now.Disabled() && !was.Disabled():
		r.warn(ref, "runs programs with no sandbox")
	case was.Disabled() && !now.Disabled():
		r.say(ref, "runs programs in the sandbox again")
	}
	switch {
	case now.Network && !was.Network:
		r.warn(ref, "lets its programs use the network")
	case was.Network && !now.Network && !now.Disabled():
		r.say(ref, "no longer lets its programs use the network")
	}
	r.grants(ref, "read", was.Read, now.Read)
	r.grants(ref, "write", was.Write, now.Write)
	if !now.Disabled() {
		r.grants(ref, "inherit", was.Env, now.Env)
	}
}

func (r *Report) grants(ref api.Ref, verb string, was, now []string) {
	if gained := without(now, was); len(gained) > 0 {
		r.warn(ref, "lets its programs "+verb+" %s", list(gained))
	}
	if lost := without(was, now); len(lost) > 0 {
		r.say(ref, "no longer lets its programs "+verb+" %s", list(lost))
	}
}

func sandboxOf(cat api.Catalog, ref api.Ref) api.Sandbox {
	if a := api.Lookup[*api.Agent](cat, ref.Kind, ref.Name); a != nil {
		return a.Spec.Sandbox
	}
	return api.Sandbox{}
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
