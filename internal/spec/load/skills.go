package load

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/spec/load/short"
)

const (
	agentsDir  = ".agents"
	skillForms = short.SkillDoc | short.SkillNotes
)

// Skills reads the SKILL.md files below dirs, which are absolute, with their
// routing notes, and nothing else. Of two skills with one name, that of the
// earlier directory wins, and the other is a warning. A .agents/skills need not
// exist. Calling it again parses only what has changed.
func (l *Loader) Skills(dirs []string) *Result {
	return l.scan(fmt.Sprintf("skills %q", dirs), func(s *scan) {
		s.places = dirs
		for _, dir := range dirs {
			what := search{forms: short.SkillDoc, baseDir: dir, recursive: true, source: sourceLabel(dir)}
			if _, err := os.Stat(dir); err != nil && !isAgentsDir(dir) {
				s.fail(dir, err)
			}
			s.optionalDirectory(dir, what)
		}
	})
}

func isAgentsDir(dir string) bool { return strings.HasSuffix(dir, "/"+agentsDir+"/skills") }

var notInLabel = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// sourceLabel names the place that skills come from.
func sourceLabel(dir string) string {
	home, _ := os.UserHomeDir()
	if dir == filepath.Join(home, agentsDir, "skills") {
		return "home"
	}
	if isAgentsDir(dir) {
		return "project"
	}
	if filepath.Base(dir) == "skills" {
		dir = filepath.Dir(dir)
	}
	label := notInLabel.ReplaceAllString(filepath.Base(dir), "-")
	return cmp.Or(strings.Trim(label[:min(len(label), 63)], "._-"), "skills")
}

// projectSkills reads the .agents/skills of a directory of resources.
func (s *scan) projectSkills(path, target string, what search) {
	path = filepath.Join(path, agentsDir, "skills")
	target = filepath.Join(target, agentsDir, "skills")
	s.Dirs = append(s.Dirs, filepath.Dir(target))
	what.forms = short.SkillDoc
	what.source = sourceLabel(path)
	if info, err := os.Lstat(target); err == nil {
		s.visit(link{path, target, what}, info.Mode())
	}
}

// packOf returns the directory whose skills a file would be routing notes for, or "".
func packOf(path string) string {
	switch dir := filepath.Dir(path); {
	case filepath.Base(path) == "RESOLVER.md":
		return dir
	case filepath.Base(dir) == "conventions" && filepath.Ext(path) == ".md" && short.FormOf(path) == 0:
		return filepath.Dir(dir)
	}
	return ""
}

func (l link) isNotes() bool { return l.forms&short.SkillDoc != 0 && packOf(l.path) != "" }

// readNotes reads the notes that lie above a skill of their source. Those inside
// a skill's own directory are its bundled files.
func (s *scan) readNotes() {
	for _, l := range s.notes {
		pack := packOf(l.path)
		if slices.ContainsFunc(s.files, func(f *file) bool {
			dir := filepath.Dir(f.path)
			return f.form == short.SkillDoc && f.source == l.source && dir != pack && within(pack, dir)
		}) {
			s.file(l.path, l.target, l.reading(short.SkillNotes))
		}
	}
}

// shadow returns the files whose skill has a name that a better placed file has
// too, and warns of each. Packs repeat names freely, so that is no error.
func (r *Result) shadow(files []*file) map[*file]bool {
	if !slices.ContainsFunc(files, func(f *file) bool { return f.form&skillForms != 0 }) {
		return nil
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.good == nil })
	slices.SortStableFunc(files, func(a, b *file) int { return slices.Compare(r.rank(a), r.rank(b)) })
	winners, shadowed := map[api.Ref]*file{}, map[*file]bool{}
	for _, f := range files {
		for _, d := range f.good.Decls {
			ref := d.Object.Ref()
			if winner := winners[ref]; winner == nil {
				winners[ref] = f
			} else if f.form&skillForms != 0 {
				shadowed[f] = true
				r.Problems = append(r.Problems, Shadowed(d.Object, winner.path))
			}
		}
	}
	return shadowed
}

// Shadowed is the warning that a skill gives way to that of another file.
func Shadowed(skill api.Object, by string) Problem {
	at := skill.Head().Origin
	return Problem{
		File: at.File, Line: at.Line, Warning: true, Message: fmt.Sprintf("%s is not loaded: it is shadowed by %s", skill.Ref(), by),
	}
}

// rank orders files by their claim to a name: any other form, then by place, the project's first, then by depth.
func (r *Result) rank(f *file) []int {
	if f.form&skillForms == 0 {
		return nil
	}
	place := slices.Index(r.places, f.baseDir)
	if f.source == "project" {
		place = -2
	}
	return []int{place, strings.Count(f.path, "/")}
}
