package tools

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"leather/api"
)

// packTools come with any skill that is read on demand.
var packTools = []string{"list_skills", "read_skill"}

// Pack is the skills that an agent reads on demand. They can weigh megabytes,
// so a run is stored only with how they were chosen: see [Library.Reopen].
type Pack struct {
	// Entries are those of the agent's names and globs that matched.
	Entries []string `json:"entries"`
	// Digest covers the skills and their routing notes.
	Digest string `json:"digest"`
	// Index is what the system prompt says of them: see [Library.WriteIndex].
	Index string `json:"index,omitempty"`

	skills, notes []*api.Skill
}

// MatchSkill reports whether an entry of an agent's skills stands for the
// instructions of s. A glob brings nothing else of a skill.
func MatchSkill(entry string, s *api.Skill) bool {
	return s.Spec.OnDemand() && (entry == s.Name || isGlob(entry) && match(entry, s.Name))
}

// IsSkillGlob reports whether an entry of an agent's skills is a glob.
func IsSkillGlob(entry string) bool { return isGlob(entry) }

// newPack returns the skills that entries stand for, or nil if there are none.
func newPack(cat api.Catalog, entries []string) *Pack {
	if len(entries) == 0 {
		return nil
	}
	p, sources := &Pack{}, map[string]bool{}
	var notes []*api.Skill
	for _, obj := range cat.List(api.KindSkill) {
		s, matched := obj.(*api.Skill), false
		if api.IsSuspended(s) {
			continue
		}
		for _, entry := range entries {
			if MatchSkill(entry, s) {
				matched = true
				if !slices.Contains(p.Entries, entry) {
					p.Entries = append(p.Entries, entry)
				}
			}
		}
		if matched {
			p.skills = append(p.skills, s)
			sources[s.Labels[api.SourceLabel]] = true
		}
		if s.Spec.RoutingNotes != "" {
			notes = append(notes, s)
		}
	}
	if len(p.skills) == 0 {
		return nil
	}
	p.notes = slices.DeleteFunc(notes, func(s *api.Skill) bool { return !sources[s.Labels[api.SourceLabel]] })
	sum := sha256.New()
	for _, s := range slices.Concat(p.skills, p.notes) {
		_ = json.NewEncoder(sum).Encode([]any{s.Name, s.Spec}) // a spec that was decoded encodes
	}
	p.Digest = hex.EncodeToString(sum.Sum(nil))
	return p
}

// OnDemand returns the skills that the agent can read, and their routing notes, each sorted by name.
func (l *Library) OnDemand() (skills, notes []*api.Skill) {
	if l.Pack == nil {
		return nil, nil
	}
	return l.Pack.skills, l.Pack.notes
}

// Brings reports whether any entry of a scope's skills stands for a skill that is read on demand.
func (l *Library) Brings(entries ...string) bool {
	return l.Pack != nil && slices.ContainsFunc(entries, func(entry string) bool { return slices.Contains(l.Pack.Entries, entry) })
}

// Reopen gives a library that was read back from JSON its on-demand skills, as
// they are now. What the run has read already is in its journal.
func (l *Library) Reopen(cat api.Catalog) {
	if l.Pack == nil || l.Pack.skills != nil {
		return
	}
	if now := newPack(cat, l.Pack.Entries); now != nil {
		l.Pack.skills, l.Pack.notes = now.skills, now.notes
	}
}

// Share gives a library that was read back from JSON the on-demand skills of
// another, if it was stored with the same ones.
func (l *Library) Share(other *Library) {
	if l.Pack != nil && other.Pack != nil && l.Pack.skills == nil && l.Pack.Digest == other.Pack.Digest {
		l.Pack.skills, l.Pack.notes = other.Pack.skills, other.Pack.notes
	}
}

// Moved returns a library whose on-demand skills have their bundled files where move leads each base directory.
func (l *Library) Moved(move func(dir string) string) *Library {
	if l.Pack == nil {
		return l
	}
	library, pack := *l, *l.Pack
	library.Pack = &pack
	pack.skills = slices.Clone(pack.skills)
	for i, s := range pack.skills {
		pack.skills[i] = s.Copy().(*api.Skill)
		pack.skills[i].Origin.BaseDir = move(s.Origin.BaseDir)
	}
	return &library
}
