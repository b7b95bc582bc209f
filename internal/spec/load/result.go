package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/short"
)

// Problem is an error or a warning about one place in a file.
type Problem = node.Problem

// Result is what a set of files declares, and what is wrong in them.
type Result struct {
	// Objects are valid and defaulted, in the order of their files, with all of
	// their Origin set but the owner. A [Loader] hands out the same objects
	// again: change only a Copy.
	Objects []api.Object
	// Problems are sorted by file and line.
	Problems []Problem
	// Broken maps a file, or a directory that cannot be read, to its first
	// error. A broken file yields no objects at all.
	Broken map[string]string
	// Held maps each resource that is left out because of a fault in another
	// file to the reason. It keeps its last good spec.
	Held map[api.Ref]string
	// Gated maps those of Objects that a broken gate would judge to the reason.
	// A change to one waits, and so does an Agent that is new.
	Gated map[api.Ref]string
	// Files are all the files that were read as ours.
	Files []string
	// Dirs are the directories in which a change may change the result.
	Dirs []string
	// Empty are the files of ours that are blank now; a save may be in
	// progress. One that has to declare something is also Broken.
	Empty []string
	// Notes say what was passed over that a user may expect to be read.
	Notes []string
	// PassedOver are the packs below the directory that no Source names.
	PassedOver []string
	// Followed are the Sources with a path that the files lead to, each before those that it declares, and Paths all that
	// were read for them. Only [Loader.Tree] and its like set these.
	Followed []Followed
	Paths    []string

	decls  map[api.Ref]*short.Decl
	broken []*file
	// packs are those below the directory, which are read only through a Source.
	packs []string
	// places are the directories of [Loader.Skills], the one that wins first.
	places []string
	// optionalTools is set by [Loader.Directories], under which a missing tool stops nothing.
	optionalTools bool
}

// Errors returns the problems that are not warnings.
func (r *Result) Errors() []Problem {
	return slices.DeleteFunc(slices.Clone(r.Problems), func(p Problem) bool { return p.Warning })
}

func newResult() *Result {
	return &Result{Broken: map[string]string{}, Held: map[api.Ref]string{}}
}

// assemble fills r from files. Those in unseen lie in a directory that cannot
// be read: they yield nothing, but other files still rely on them.
func (r *Result) assemble(files, unseen []*file) *Result {
	r.decls = make(map[api.Ref]*short.Decl, len(files))
	links := short.Links{BrokenBy: r.brokenBy}
	for _, f := range slices.Concat(unseen, files) {
		if f.good != nil {
			links.Add(f.good.Decls)
		}
	}
	for _, f := range files {
		r.record(f)
	}
	declared := make(map[api.Ref][]api.Origin, len(files))
	shadowed := r.shadow(files)
	for _, f := range files {
		if !f.ours || f.fault != "" || shadowed[f] {
			continue
		}
		for _, d := range f.good.Decls {
			obj, fault := links.Resolve(d)
			if obj == nil {
				continue
			}
			if fault != "" {
				r.Held[obj.Ref()] = "it depends on a broken file: " + fault
			}
			r.Objects = append(r.Objects, obj)
			r.decls[obj.Ref()] = d
			declared[obj.Ref()] = append(declared[obj.Ref()], obj.Head().Origin)
		}
	}
	for ref, origins := range declared {
		if len(origins) > 1 {
			r.duplicate(ref, origins)
		}
	}
	r.Objects = slices.DeleteFunc(r.Objects, func(obj api.Object) bool { return r.Held[obj.Ref()] != "" })
	r.holdGated()
	r.Problems = sorted(r.Problems)
	slices.Sort(r.Dirs)
	r.Dirs = slices.Compact(r.Dirs)
	return r
}

func (r *Result) record(f *file) {
	if f.note != "" {
		r.Notes = append(r.Notes, f.note)
	}
	if !f.ours {
		return
	}
	r.Files = append(r.Files, f.path)
	r.Problems = append(r.Problems, f.problems...)
	if f.blank {
		r.Empty = append(r.Empty, f.path)
	}
	if f.fault != "" {
		r.Broken[f.path] = f.fault
		r.broken = append(r.broken, f)
	}
}

// brokenBy implements [short.Links.BrokenBy]. A file whose last good content is
// known does not count.
func (r *Result) brokenBy(forms short.Form, name string) string {
	for _, f := range r.broken {
		fits := f.form&forms != 0 || forms == 0 && f.form&^short.Lifecycle == 0
		if f.good == nil && fits && slices.Contains(f.mentions, name) {
			return f.fault
		}
	}
	return ""
}

func (r *Result) duplicate(ref api.Ref, origins []api.Origin) {
	first := origins[0]
	for _, o := range origins[1:] {
		p := Problem{
			File: o.File, Line: o.Line, Key: "name", Message: fmt.Sprintf("%s is also declared at %s:%d", ref, first.File, first.Line),
		}
		r.Problems = append(r.Problems, p)
		r.Held[ref] = p.String()
	}
}

func sorted(problems []Problem) []Problem {
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Key, b.Key),
			strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}
