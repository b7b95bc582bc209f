package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/spec/load"
	"leather/store"
)

// OwnerOf returns the owner of the resources that a Source applies.
func OwnerOf(s *api.Source) string {
	if s.Spec.Git != nil {
		return api.OwnerGit + s.Name
	}
	if s.Spec.Directories != nil && s.Origin.Owner == OwnerServe {
		return s.Name // OwnerDirectories, unless this node's directories differ from another's
	}
	if s.Spec.Directories != nil {
		return api.OwnerDirectories
	}
	if len(s.Spec.Skills) > 0 {
		return api.OwnerSkills + s.Name
	}
	// Several Sources may adapt one path, so each owns by its name. That of a command stands for the path itself.
	if s.Spec.Adapts() && s.Origin.Owner != OwnerServe && s.Origin.Owner != OwnerWatch {
		return api.OwnerSource + s.Name
	}
	return load.SourcePath(s)
}

func ownsSkills(owner string) bool { return strings.HasPrefix(owner, api.OwnerSkills) }

// The owners of the Sources that commands make.
const (
	OwnerServe = "serve"
	OwnerWatch = "apply --watch"
)

// SourceFor returns a Source that watches an absolute path, for serve -f and
// apply --watch. It is named after the directory, unless another Source is.
func SourceFor(r store.Reader, path string) (*api.Source, error) {
	stored, err := r.Resources(api.KindSource)
	if err != nil {
		return nil, err
	}
	name := strings.Trim(filepath.Base(path), "./")
	taken := name == "" || name == api.OwnerDirectories
	for _, obj := range stored {
		s := obj.(*api.Source)
		if OwnerOf(s) == path {
			return s, nil
		}
		taken = taken || s.Name == name
	}
	if taken {
		name = fmt.Sprintf("%s-%.3x", name, sha256.Sum256([]byte(path)))
	}
	s := &api.Source{Header: api.NewHeader(api.KindSource, strings.TrimPrefix(name, "-")), Spec: api.SourceSpec{Path: path}}
	s.Generation = 1
	api.Default(s)
	return s, nil
}

// Watcher returns the Source, among sources, that keeps applying obj, or nil.
func Watcher(sources []api.Object, obj api.Object) *api.Source {
	origin := obj.Head().Origin
	if strings.Contains(origin.SyncError, undeclared) {
		return nil
	}
	for _, candidate := range sources {
		if s := candidate.(*api.Source); OwnerOf(s) == origin.Owner {
			return s
		}
	}
	return nil
}

// declaringSource returns the Source that still declares a stored resource, or nil.
func (p *planner) declaringSource(stored api.Object) *api.Source {
	if declared, known := p.Others[stored.Head().Origin.Owner]; known && declared[stored.Ref()] == nil {
		return nil
	}
	return Watcher(p.sources, stored)
}

// nextOwner returns another source that declares a stored resource, or "".
func (p *planner) nextOwner(stored api.Object) string {
	for _, owner := range slices.Sorted(maps.Keys(p.Others)) {
		if owner != p.Owner && p.Others[owner][stored.Ref()] != nil {
			return owner
		}
	}
	return ""
}

func (p *planner) readSources() (err error) {
	if p.sources == nil {
		p.sources, err = p.read.Resources(api.KindSource)
	}
	return err
}

// mayTake reports whether the request may take over another source's resource, and notes a conflict if not.
func (p *planner) mayTake(wanted, stored api.Object) (bool, error) {
	if p.Owner == api.OwnerSettings {
		// The settings yield to a manifest, and that is no conflict.
		return p.Force, nil
	}
	if err := p.readSources(); err != nil {
		return false, err
	}
	// Skill directories yield to a directory of resources, and among themselves to the first to come.
	held := stored.Head().Origin
	switch {
	case ownsSkills(p.Owner) && (!held.Transient && !ownsSkills(held.Owner) || Watcher(p.sources, stored) != nil):
		if wanted.Head().Origin.File != held.File {
			p.plan.Shadowed = append(p.plan.Shadowed, load.Shadowed(wanted, cmp.Or(held.File, held.Owner)).String())
		}
		return false, nil
	case ownsSkills(p.Owner) || ownsSkills(held.Owner):
		return true, nil
	}
	// A watched directory leaves what --force took from it. A repository takes it back, as drift.
	if p.Partial && p.Commit == "" && held.TakenFrom == p.Owner && !strings.Contains(held.SyncError, movingTo) {
		p.plan.Conflicts = append(p.plan.Conflicts,
			fmt.Sprintf("%s: %s was taken by %s with --force; remove it from one of them, or delete it to have it back",
				place(wanted), stored.Ref(), place(stored)))
		return false, nil
	}
	watcher := p.declaringSource(stored)
	if p.Force {
		return true, nil
	}
	if watcher == nil {
		foreign, err := p.foreign(wanted, stored)
		if foreign {
			p.clash("%s: %s belongs to another workspace, %s", place(wanted), stored.Ref(), place(stored))
		}
		return !foreign, err
	}
	where := fmt.Sprintf("%s, which %s watches", place(stored), watcher.Ref())
	if watcher.Spec.Git != nil {
		where = fmt.Sprintf("%s in the repository of %s, which owns it", place(stored), watcher.Ref())
	}
	p.plan.Conflicts = append(p.plan.Conflicts, fmt.Sprintf("%s: %s is also declared by %s", place(wanted), stored.Ref(), where))
	return false, nil
}
