package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
)

// Several workspaces can meet in one store, above all in the default state directory. What is stored
// belongs to another workspace for as long as a file that lies apart from this source still declares
// it. So a workspace that has been moved takes its resources along, and a copy of it does not.
// A workspace has no claim on a copy of its store.

// ApartOrForce ends the message of a clash between two workspaces.
const ApartOrForce = "give each workspace a --state-dir of its own, or pass --force"

// isLocal reports whether an owner is made of files on this machine.
func isLocal(owner string) bool {
	return filepath.IsAbs(owner) || strings.HasPrefix(owner, api.OwnerDirectories)
}

// foreign reports whether a stored resource belongs to another workspace than the wanted one.
func (p *planner) foreign(wanted, stored api.Object) (bool, error) {
	held := stored.Head().Origin
	if held.Owner == p.Owner || !isLocal(p.Owner) || !isLocal(held.Owner) || strings.Contains(held.SyncError, undeclared) {
		return false, nil
	}
	if p.overlaps(wanted, stored) {
		return false, nil
	}
	elsewhere, err := p.read.UsesOriginal(held.Owner)
	if err != nil || elsewhere {
		return false, err
	}
	return p.stillDeclared(stored), nil
}

// overlaps reports whether the files of two resources lie together: in one directory, or one below the other's source.
func (p *planner) overlaps(wanted, stored api.Object) bool {
	own, held := wanted.Head().Origin, stored.Head().Origin
	if sameDir(own.File, held.File) || within(held.File, p.Owner) || within(own.File, held.Owner) {
		return true
	}
	nested := within(own.File, held.BaseDir) || within(held.File, own.BaseDir)
	ownFromSettings, heldFromSettings := !filepath.IsAbs(p.Owner), !filepath.IsAbs(held.Owner)
	if !ownFromSettings && !heldFromSettings {
		return nested
	}
	// The settings' directories start at the working directory, which may hold many workspaces.
	// A manifest there is of the same workspace if it has the same spec, as the output of leather convert has.
	return nested && ownFromSettings != heldFromSettings && sameJSON(wanted.SpecValue(), stored.SpecValue())
}

func within(path, dir string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) }

// sameDir reports whether two files lie in one directory, by whatever links it is reached.
func sameDir(a, b string) bool {
	dirA, errA := os.Stat(filepath.Dir(a))
	dirB, errB := os.Stat(filepath.Dir(b))
	return errA == nil && errB == nil && os.SameFile(dirA, dirB)
}

// stillDeclared reports whether the file of a stored resource declares it now. One that cannot be understood alone is taken to.
func (p *planner) stillDeclared(stored api.Object) bool {
	file := stored.Head().Origin.File
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	result := p.loader.Path(file)
	if len(result.Objects) == 0 || len(result.Errors()) > 0 {
		return true
	}
	return api.NewSet(result.Objects...)[stored.Ref()] != nil
}

func (p *planner) clash(format string, args ...any) {
	p.clashed = true
	p.plan.Conflicts = append(p.plan.Conflicts, fmt.Sprintf(format, args...)+"; "+ApartOrForce)
}

// setAside returns what is the source's own among owned. The settings' directories have the same owner in every workspace.
// So what came from another workspace gets an owner of its own, which no server names: it stays stored, and does not run.
func (p *planner) setAside(owned []api.Object) (own []api.Object, err error) {
	if p.Files == nil {
		return owned, nil
	}
	elsewhere, err := p.read.UsesOriginal(p.Owner)
	if err != nil || elsewhere {
		return owned, err
	}
	dirs := map[string]bool{}
	for _, file := range p.Files {
		dirs[filepath.Dir(file)] = true
	}
	for _, stored := range owned {
		file := stored.Head().Origin.File
		if dirs[filepath.Dir(file)] || p.fault(stored) != "" || !p.stillDeclared(stored) {
			own = append(own, stored)
			continue
		}
		aside := stored.Copy()
		origin := &aside.Head().Origin
		origin.Owner = api.OwnerDirectories + ":" + filepath.Dir(file)
		origin.Transient = true
		p.aside[stored.Ref()] = aside
		p.plan.Changes = append(p.plan.Changes, Change{Ref: stored.Ref(), Verb: Unchanged, Before: stored, After: aside, write: true})
	}
	return own, nil
}

// mayConsume reports whether a resource may begin to take the items of its queue, and notes a conflict if another workspace does.
func (p *planner) mayConsume(wanted, stored api.Object) (bool, error) {
	queue := api.Reads(wanted)
	if queue == (api.Input{}) || p.Force || stored != nil && api.Reads(stored) == queue {
		return true, nil
	}
	if err := p.readConsumers(); err != nil {
		return false, err
	}
	for _, other := range p.consumers[queue] {
		foreign, err := p.foreign(wanted, other)
		if err != nil {
			return false, err
		}
		if !foreign || other.Ref() == wanted.Ref() {
			continue
		}
		if err := p.readSources(); err != nil {
			return false, err
		}
		servedTogether := p.Transient && other.Head().Origin.Transient && Watcher(p.sources, other) != nil
		if !servedTogether && !slices.Contains(p.Together, other.Head().Origin.Owner) {
			p.clash("%s: %s would take the items of %s, which are for %s of another workspace, %s",
				place(wanted), wanted.Ref(), queue, other.Ref(), place(other))
			return false, nil
		}
	}
	return true, nil
}

// readConsumers lists the stored resources that take items by their queues, once.
func (p *planner) readConsumers() error {
	if p.consumers != nil {
		return nil
	}
	stored, err := p.read.Resources("")
	if err != nil {
		return err
	}
	p.consumers = map[api.Input][]api.Object{}
	for _, obj := range stored {
		if aside := p.aside[obj.Ref()]; aside != nil {
			obj = aside
		}
		input := api.Reads(obj)
		p.consumers[input] = append(p.consumers[input], obj)
	}
	return nil
}
