package load

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/spec/load/pack"
)

// maxSources bounds those that one path leads to, as each may declare several more.
const maxSources = 1000

// Followed is a Source with a path that files declare, and that a server syncs by itself.
type Followed struct {
	Source *api.Source
	// Result is what it declares. If that is nil, WhyNot says why its path has not been read.
	*Result
	WhyNot string
}

// Tree is [Loader.Path], and also reads the Sources that the files declare, and theirs.
func (l *Loader) Tree(path string, given ...pack.Value) *Result {
	t := &tree{loader: l}
	path = absolute(path)
	return t.finish(t.read(path, path, given, declaredSource{Source: &api.Source{}}))
}

// Source is [Loader.Tree] for the files of a Source, with its values, its patches and its prefix.
// For a git Source, repository is the top of a checkout.
func (l *Loader) Source(s *api.Source, repository string) *Result {
	t := &tree{loader: l, repository: repository}
	path := SourcePath(s)
	if s.Spec.Git != nil {
		path = filepath.Join(repository, s.Spec.Git.Path)
	}
	source := declaredSource{Source: s}
	return t.finish(t.read(path, path, source.values(), source))
}

// Follow reads the Sources that r declares, where r comes from no path.
func (l *Loader) Follow(r *Result) *Result {
	t := &tree{loader: l}
	t.followAll(level{result: r, source: declaredSource{Source: &api.Source{}}})
	return t.finish(r)
}

// SourcePath returns the directory or the file that a Source with a path reads.
func SourcePath(s *api.Source) string { return secret.Path(s.Origin.BaseDir, s.Spec.Path) }

// tree is one reading of a path and of the Sources under it.
//
// A Source is read as a part of the one above it if that has patches or a prefix, which have to reach all of it.
// So is a pack in a repository, whose commits land whole. Any other stays a resource, and is listed as followed.
type tree struct {
	loader *Loader
	// repository is the top of the checkout that relative paths have to stay in, or "".
	repository string
	// above are the levels that are being read, the outermost first.
	above    []level
	paths    []string
	followed []Followed
}

// level is one path of a tree.
type level struct {
	// key tells the loader's memory of this reading from others of the same path.
	key, path string
	source    declaredSource
	result    *Result
	// adapted says that patches or a prefix apply, here or above.
	adapted bool
}

func (t *tree) finish(r *Result) *Result {
	r.Followed, r.Paths = t.followed, t.paths
	for _, result := range r.All() {
		for _, dir := range result.packs {
			if !slices.ContainsFunc(t.paths, func(path string) bool { return within(dir, path) }) {
				result.PassedOver = append(result.PassedOver, dir)
				result.Notes = append(result.Notes, dir+" is passed over: it is a pack, so name it with -f or in a Source")
			}
		}
	}
	return r
}

// read returns what a path declares for a Source.
func (t *tree) read(key, path string, values []pack.Value, s declaredSource) *Result {
	r := t.loader.path(key, path, values)
	t.paths = append(t.paths, path)
	here := level{key: key, path: path, source: s, result: r}
	here.adapted = s.Spec.Rewrites() || len(t.above) > 0 && t.above[len(t.above)-1].adapted
	refused := t.followAll(here)
	// A prefix goes by all the names, so with some of them unknown the references would lead astray.
	if refused || here.adapted && len(r.Errors()) > 0 {
		return r.refuse(path)
	}
	if problems := r.adapt(s); len(problems) > 0 {
		return r.refuse(path, problems...)
	}
	return r
}

// adapt applies a Source's patches and then its prefix.
func (r *Result) adapt(s declaredSource) (problems []Problem) {
	for i := range s.Spec.Patches {
		if problems := r.patch(s, i); len(problems) > 0 {
			return problems
		}
	}
	if s.Spec.NamePrefix == "" {
		return nil
	}
	return r.prefix(s)
}

// followAll reads the Sources of a level. It reports whether one of them keeps the whole level from being used.
func (t *tree) followAll(here level) (refused bool) {
	t.above = append(t.above, here)
	defer func() { t.above = t.above[:len(t.above)-1] }()
	r := here.result
	faults := len(r.Errors())
	for _, obj := range slices.Clone(r.Objects) {
		if s, ok := obj.(*api.Source); ok && s.Spec.Path != "" {
			t.follow(here, declaredSource{Source: s, decl: r.decls[s.Ref()]})
		}
	}
	return len(r.Errors()) > faults
}

// follow reads the path of a Source, as a part of the level that declares it or as a result of its own.
func (t *tree) follow(here level, s declaredSource) {
	path := SourcePath(s.Source)
	if t.climbs(here, s, path) || !t.reaches(here, s, path) {
		return
	}
	if !here.adapted && !s.Spec.Adapts() && t.watchesItself(here, s, path) {
		return
	}
	if t.closesCycle(s, path) {
		return
	}
	if len(t.paths) > maxSources {
		here.fail(s, "the files lead to more Sources than the limit of %d", maxSources)
		return
	}
	key := here.key + "\x00" + s.Name
	landsWithCommit := t.repository != "" && (s.Spec.Adapts() || PackOf(path) != nil)
	if here.adapted || landsWithCommit {
		here.result.include(s, t.read(key, path, s.values(), s))
		return
	}
	// A Source comes before those that it declares.
	i := len(t.followed)
	t.followed = append(t.followed, Followed{Source: s.Source})
	result := t.read(key, path, s.values(), s)
	t.followed[i].Result = result
}

// fail gives the level an error in the path of a Source.
func (l level) fail(s declaredSource, format string, args ...any) {
	l.result.Problems = append(l.result.Problems, s.problem("spec.path", format, args...))
}

// passOver lists a Source whose path is not read.
func (t *tree) passOver(s declaredSource, why string) {
	t.followed = append(t.followed, Followed{Source: s.Source, WhyNot: why})
}

// reaches reports whether the path of a Source can be read. If not, that is an error unless only a server may have the path.
func (t *tree) reaches(here level, s declaredSource, path string) bool {
	relative := s.isRelative()
	needed := here.adapted || s.Spec.Adapts() && (relative || t.repository != "")
	if t.repository != "" && (!relative || !within(t.repository, path)) {
		if relative || needed {
			here.fail(s, "must be a relative path that stays inside the repository")
		} else {
			t.passOver(s, path+" lies outside the repository")
		}
		return false
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	switch {
	case needed:
		here.result.Dirs = append(here.result.Dirs, filepath.Dir(path))
		here.fail(s, "%s does not exist", path)
	case relative:
		warning := s.problem("spec.path", "%s does not exist, so %s is not followed", path, s.Ref())
		warning.Warning = true
		here.result.Problems = append(here.result.Problems, warning)
	default:
		t.passOver(s, path+" does not exist on this machine")
	}
	return false
}

// climbs reports whether a Source has led to its own file, where its relative path now starts elsewhere. That is an error,
// as each reading would move the path on: one of .. would end at the top of the file system.
func (t *tree) climbs(here level, s declaredSource, path string) bool {
	first := here.source
	same := first.Name == s.Name && first.Origin.File == s.Origin.File && first.Spec.Path == s.Spec.Path
	if !same || path == here.path {
		return false
	}
	here.fail(s, "is a cycle: %s holds this file, and from there %s leads on to %s; move the file out, or give an absolute path",
		here.path, s.Spec.Path, path)
	return true
}

// watchesItself reports whether a Source only says how to watch the files that are being read, or a directory around them.
func (t *tree) watchesItself(here level, s declaredSource, watched string) bool {
	if sameFile(here.path, watched) {
		return true
	}
	// A relative path around a directory is read, to find out whether it climbs.
	info, err := os.Stat(here.path)
	if err != nil || !within(watched, here.path) || info.IsDir() && s.isRelative() {
		return false
	}
	t.passOver(s, "it watches all of "+watched+", so name that with -f")
	return true
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// closesCycle reports whether a Source leads back to a path that is being read, whose result then has the error.
func (t *tree) closesCycle(s declaredSource, path string) bool {
	start := slices.IndexFunc(t.above, func(l level) bool { return sameFile(l.path, path) })
	if start < 0 {
		return false
	}
	var cycle []string
	for _, l := range t.above[start+1:] {
		cycle = append(cycle, l.source.Ref().String())
	}
	cycle = append(cycle, s.Ref().String())
	r := t.above[start].result
	r.Problems = append(r.Problems,
		s.problem("spec.path", "is a cycle: %s leads through %s back to itself", path, strings.Join(cycle, " and ")))
	return true
}

// include puts what a Source declares in the place of that Source.
func (r *Result) include(s declaredSource, inner *Result) {
	r.Objects = slices.DeleteFunc(r.Objects, func(obj api.Object) bool { return obj.Ref() == s.Ref() })
	r.Problems = append(r.Problems, inner.Problems...)
	for _, field := range s.Spec.SyncFields() {
		r.Problems = append(r.Problems,
			s.problem("spec."+field, "has no effect, as %s is synced as a part of the one above it", s.Ref()))
	}
	r.Files = append(r.Files, inner.Files...)
	r.Dirs = append(r.Dirs, inner.Dirs...)
	r.Empty = append(r.Empty, inner.Empty...)
	r.Notes = append(r.Notes, inner.Notes...)
	r.packs = append(r.packs, inner.packs...)
	maps.Copy(r.Broken, inner.Broken)
	declared := api.NewSet(r.Objects...)
	for _, obj := range inner.Objects {
		if first := declared[obj.Ref()]; first != nil {
			at := first.Head().Origin
			r.Problems = append(r.Problems, s.problem("spec.path", "brings %s, which is also declared at %s:%d; give %s a namePrefix",
				obj.Ref(), at.File, at.Line, s.Ref()))
		}
		included := obj.Copy()
		origin := &included.Head().Origin
		origin.Via = cmp.Or(origin.Via, fmt.Sprintf("%s, in %s", s.Ref(), s.Origin.File))
		r.Objects = append(r.Objects, included)
		r.decls[obj.Ref()] = inner.decls[obj.Ref()]
	}
}

// All returns r and the results of the Sources that it leads to.
func (r *Result) All() []*Result {
	all := []*Result{r}
	for _, f := range r.Followed {
		if f.Result != nil {
			all = append(all, f.Result)
		}
	}
	return all
}

// leaveToSources drops the files under a path below root that a Source names, since that Source reads them.
func (s *scan) leaveToSources(root string) {
	for _, f := range slices.Clone(s.files) {
		if f.good == nil {
			continue
		}
		for _, d := range f.good.Decls {
			source, ok := d.Object.(*api.Source)
			if !ok || source.Spec.Path == "" {
				continue
			}
			if path := SourcePath(source); within(root, path) && !within(path, f.path) {
				s.files = slices.DeleteFunc(s.files, func(other *file) bool { return within(path, other.path) })
			}
		}
	}
}
