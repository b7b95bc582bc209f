package load

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"leather/internal/base/secret"
	"leather/internal/spec/load/pack"
	"leather/internal/spec/load/short"
)

// scan is one pass over the files. Each has a path, by which users know it, and
// a target, which has no symlinks and is what is read: a link that is swapped
// during the pass then cannot mix two versions of a directory.
type scan struct {
	*Result
	before, after map[string]*entry
	visited       map[visitKey]bool
	files         []*file
	// links wait until the rest is read, so that a file goes by its own name
	// and not by a link's.
	links []link
	// notes wait until it is known whether they lie in a pack of skills.
	notes []link
	// entries counts what the directories have held.
	entries int
	// values are nil outside a pack.
	values *pack.Values
}

// maxEntries stops a scan of the wrong directory, such as a home. Tests lower it.
var maxEntries = 500_000

type visitKey struct {
	target string
	forms  short.Form
}

// search is what to look for in a directory, besides manifests.
type search struct {
	forms     short.Form
	baseDir   string
	recursive bool
	// source is the label of the skills that are found.
	source string
}

// skillsOnly reports whether the directory is a pack of skills. Its other files are not ours, whatever they hold.
func (s search) skillsOnly() bool { return s.forms == short.SkillDoc }

func (s search) reading(form short.Form) reading {
	how := reading{form: form, baseDir: s.baseDir}
	if form&skillForms != 0 {
		how.source = s.source
	}
	return how
}

// skips reports whether an entry of a directory is passed over. Packs keep skills in dot directories too.
func (s search) skips(name string) bool {
	hidden := name[0] == '.' && (!s.skillsOnly() || name == ".git" || name == ".venv" || strings.HasPrefix(name, ".."))
	return hidden || name[0] == '#' || name == "node_modules" || name == "lost+found"
}

type link struct {
	path, target string
	search
}

func (s *scan) fail(path string, err error) {
	p := readProblem(path, err)
	s.Problems = append(s.Problems, p)
	s.Broken[path] = p.String()
}

// resolve follows path, and watches where it could be replaced or appear.
func (s *scan) resolve(path string) (target string, info fs.FileInfo, err error) {
	parent := filepath.Dir(path)
	for _, err := os.Stat(parent); err != nil && parent != filepath.Dir(parent); _, err = os.Stat(parent) {
		parent = filepath.Dir(parent)
	}
	s.Dirs = append(s.Dirs, parent)
	info, err = os.Stat(path)
	if err != nil {
		return "", nil, err
	}
	// A pipe, as in -f <(command), has a name that leads nowhere.
	target, err = filepath.EvalSymlinks(path)
	if err != nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return path, info, nil
	}
	if err == nil && !info.IsDir() {
		s.Dirs = append(s.Dirs, filepath.Dir(target))
	}
	return target, info, err
}

// optionalFile reads a file that need not exist, or returns nil.
func (s *scan) optionalFile(path string, how reading) *file {
	if path == "" {
		return nil
	}
	path = secret.Path(how.baseDir, path)
	target, _, err := s.resolve(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		target = path
	}
	return s.file(path, target, how)
}

func (s *scan) optionalDirectory(path string, what search) {
	if path == "" {
		return
	}
	path = secret.Path(what.baseDir, path)
	if target, _, err := s.resolve(path); err == nil {
		s.directory(path, target, what)
		s.followLinks()
	} else if !errors.Is(err, fs.ErrNotExist) {
		s.fail(path, err)
	}
}

// curings reads the directory that a tannery names. A broken tannery's is the
// one that it last named.
func (s *scan) curings(tannery *file) {
	if tannery != nil && tannery.good != nil && tannery.good.CuringDir != "" {
		dir := secret.Path(filepath.Dir(tannery.path), tannery.good.CuringDir)
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			s.Notes = append(s.Notes, tannery.path+": its curing_dir, "+dir+", does not exist")
		}
		s.optionalDirectory(dir, search{forms: short.Curing, baseDir: tannery.baseDir})
	}
}

func (s *scan) directory(path, target string, what search) {
	if s.visited[visitKey{target, what.forms}] {
		return
	}
	s.visited[visitKey{target, what.forms}] = true
	if s.entries > maxEntries {
		s.Broken[path] = "is passed over, as the source is past the limit on its files"
		return
	}
	entries, err := os.ReadDir(target)
	if err != nil {
		s.fail(path, err)
		return
	}
	s.entries += len(entries)
	if s.entries > maxEntries {
		s.fail(path, fmt.Errorf("the source has more files and directories than the limit of %d", maxEntries))
		return
	}
	s.Dirs = append(s.Dirs, target)
	for _, e := range entries {
		name := e.Name()
		if name == agentsDir && what.recursive && !what.skillsOnly() {
			s.projectSkills(path, target, what)
		}
		if what.skips(name) {
			continue
		}
		s.visit(link{filepath.Join(path, name), filepath.Join(target, name), what}, e.Type())
	}
}

func (s *scan) visit(l link, mode fs.FileMode) {
	switch {
	case mode&fs.ModeSymlink != 0:
		s.links = append(s.links, l)
	case mode.IsDir() && l.recursive && !l.skillsOnly() && packIn(l.target).declared != nil:
		s.Dirs = append(s.Dirs, l.target)
		s.packs = append(s.packs, l.path)
	case mode.IsDir() && l.recursive:
		s.directory(l.path, l.target, l.search)
	case mode.IsRegular() && l.isNotes():
		s.notes = append(s.notes, l)
	case mode.IsRegular():
		if form, ok := l.wanted(); ok {
			s.file(l.path, l.target, l.reading(form))
		} else if meant, ok := l.savedAsText(); ok {
			s.Notes = append(s.Notes, l.path+" is passed over: rename it to "+filepath.Base(meant))
		}
	}
}

// savedAsText recognises a short file to whose name Notepad or TextEdit has added .txt, and returns the path without it.
func (l link) savedAsText() (string, bool) {
	ext := filepath.Ext(l.path)
	meant := strings.TrimSuffix(l.path, ext)
	return meant, strings.EqualFold(ext, ".txt") && short.FormOf(meant)&short.Any&l.forms != 0
}

// wanted tells from a file's name whether to read it, and as what. An editor's
// backup fails by its extension.
func (l link) wanted() (short.Form, bool) {
	if form := short.FormOf(l.path) & short.Any; form != 0 {
		return form, form&l.forms != 0
	}
	ext := strings.ToLower(filepath.Ext(l.path))
	return 0, !l.skillsOnly() && (ext == ".yaml" || ext == ".yml" || ext == ".json")
}

func (s *scan) followLinks() {
	for i := 0; i < len(s.links); i++ {
		l := s.links[i]
		target, err := filepath.EvalSymlinks(l.target)
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(target)
		}
		if err != nil {
			s.dangling(l)
			continue
		}
		_, wanted := l.wanted()
		// A link to a directory above its own would bring in all its neighbours.
		if info.IsDir() && within(target, l.target) || !info.IsDir() && !wanted && !l.isNotes() {
			continue
		}
		s.Dirs = append(s.Dirs, filepath.Dir(target))
		s.visit(link{l.path, target, l.search}, info.Mode())
	}
	s.links = nil
}

// dangling treats a link that leads nowhere as unreadable, if it should lead
// to something of ours.
func (s *scan) dangling(l link) {
	if form, ok := l.wanted(); ok {
		s.file(l.path, l.target, l.reading(form))
		return
	}
	for path, e := range s.before {
		if e.ours && within(l.path, path) {
			s.fail(l.path, fs.ErrNotExist)
			return
		}
	}
}

func within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func (s *scan) file(path, target string, how reading) *file {
	if s.visited[visitKey{target: target}] {
		return nil
	}
	s.visited[visitKey{target: target}] = true
	how.optionalTools = s.optionalTools
	how.values = s.values
	e := s.before[path]
	if e == nil || e.reading != how {
		e = &entry{}
	}
	if e.file != nil && e.includesChanged() {
		e.stamp = stamp{}
	}
	switch data, changed, err := e.refresh(target); {
	case errors.Is(err, fs.ErrNotExist) && how.form == 0 && (e.file == nil || !e.ours):
		return nil
	case err != nil:
		e.file = unreadable(path, how, err, e.file)
	case changed:
		e.file = parse(path, data, how, e.file)
	}
	for _, in := range e.includes {
		_, _, _ = s.resolve(in.path) // only to watch it: parse has reported any fault
	}
	s.after[path] = e
	s.files = append(s.files, e.file)
	return e.file
}

// unseen keeps in memory the files below a directory that cannot be read now.
func (s *scan) unseen() []*file {
	var files []*file
	for dir := range s.Broken {
		for path, e := range s.before {
			if within(dir, path) && s.after[path] == nil {
				s.after[path] = e
				files = append(files, e.file)
			}
		}
	}
	return files
}
