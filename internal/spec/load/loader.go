// Package load turns files into resources, and says with file and line what is
// wrong in them. It reads manifests itself, and short files through package
// short; past it, nothing knows which was used. Start reading at [Loader].
package load

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/spec/load/pack"
	"leather/internal/spec/load/short"
)

// Loader reads directories again and again, parsing only what has changed. It
// also remembers which files were ours, so that one which is now half-written
// counts as broken and not as somebody else's. The zero value is ready for use,
// by several goroutines.
type Loader struct {
	mu     sync.Mutex
	scans  map[string]map[string]*entry // by what was asked for, then by path
	values map[string]*pack.Values      // by what was asked for
}

type entry struct {
	stamp
	*file
}

// Path reads a directory and all below it, or one file. If that is a pack or lies in one, it gets the given values.
// It passes over other packs, and over what a Source among the files names.
func (l *Loader) Path(path string, given ...pack.Value) *Result {
	path = absolute(path)
	return l.path(path, path, given)
}

// path is [Loader.Path] with a memory of its own for each key.
func (l *Loader) path(key, path string, given []pack.Value) *Result {
	found := findPack(path)
	values, problems := found.resolve(path, given)
	if len(problems) > 0 {
		r := newResult()
		r.Dirs = []string{cmp.Or(found.dir, filepath.Dir(path))}
		return r.refuse(path, problems...)
	}
	values, last := l.stableValues(key, values)
	r := l.scan(key, func(s *scan) {
		s.values = values
		s.path(path, found.dir)
	})
	if values == nil && last != nil {
		return r.withoutPack(path, last)
	}
	return r
}

// path reads a directory or a file. packDir is the pack that it is or lies in, or "".
func (s *scan) path(path, packDir string) {
	target, info, err := s.resolve(path)
	switch {
	case err != nil:
		s.fail(path, err)
	case info.IsDir():
		s.directory(path, target, search{forms: short.Any, baseDir: path, recursive: true, source: sourceLabel(path)})
	default:
		form, baseDir := short.FormOf(path), cmp.Or(packDir, filepath.Dir(path))
		if form == short.EditorServers {
			baseDir = short.EditorDir(path)
		}
		how := search{baseDir: baseDir, source: sourceLabel(baseDir)}.reading(form & (short.Any | short.EditorServers))
		how.named = form != short.Config
		s.Dirs = append(s.Dirs, baseDir)
		s.file(path, target, how)
	}
	s.followLinks()
	s.leaveToSources(path)
	for _, f := range s.files {
		if f.form != short.Tannery || f.good == nil {
			continue
		}
		if f.good.HideDir != "" || f.good.ArtifactDir != "" {
			s.Notes = append(s.Notes, f.path+": hide_dir and artifact_dir apply only when --tannery names this file")
		}
		s.curings(f)
	}
}

// Directories reads the places that the settings name, none recursively.
// A place that does not exist is empty. Relative paths start at baseDir.
func (l *Loader) Directories(c api.Directories, baseDir string) *Result {
	baseDir = absolute(baseDir)
	return l.scan(fmt.Sprint(c, baseDir), func(s *scan) {
		s.optionalTools = true
		s.optionalFile(c.MCPServersFile, reading{form: short.Servers, baseDir: baseDir})
		tannery := s.optionalFile(c.Tannery, reading{form: short.Tannery, baseDir: baseDir})
		s.optionalDirectory(c.AgentDir, search{forms: short.Agent | short.Lifecycle, baseDir: baseDir})
		s.optionalDirectory(c.ToolDir, search{forms: short.Skill | short.Toolset | short.Tool, baseDir: baseDir})
		s.optionalDirectory(c.WorkerDir, search{forms: short.Worker, baseDir: baseDir})
		s.curings(tannery)
	})
}

func (l *Loader) scan(key string, visit func(*scan)) *Result {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.scans == nil {
		l.scans = map[string]map[string]*entry{}
	}
	before := l.scans[key]
	s := &scan{
		Result: newResult(), before: before, after: make(map[string]*entry, len(before)), visited: make(map[visitKey]bool, len(before)),
	}
	visit(s)
	s.readNotes()
	unseen := s.unseen()
	l.scans[key] = s.after
	return s.assemble(s.files, unseen)
}

func absolute(path string) string {
	// Without a working directory, reading the relative path says what is wrong.
	dir, _ := os.Getwd()
	return secret.Path(dir, path)
}
