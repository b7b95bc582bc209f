package load

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/pack"
	"leather/internal/spec/load/short"
)

// reading is how a file is to be read.
type reading struct {
	form    short.Form
	baseDir string
	// named files were asked for by name, so they are not passed over.
	named         bool
	optionalTools bool
	// source labels the skills of a SKILL.md or of routing notes.
	source string
	// values are nil outside a pack.
	values *pack.Values
}

// file is the outcome of reading one file.
type file struct {
	path string
	reading
	ours, blank bool
	note        string
	problems    []Problem
	// fault is the first error. A file that has one yields nothing.
	fault string
	// good is what the file declared when it last had no fault, if that is known.
	good *short.File
	// mentions are the names that a broken file seems to speak of.
	mentions []string
	// gated are the agents that a broken file seems to gate.
	gated []string
	// includes are the other files that were read, or looked for, on its behalf.
	includes []*include
}

var (
	envelopeKey = regexp.MustCompile(`(?m)^(?:\{\s*)?"?apiVersion"?\s*:`)
	mention     = regexp.MustCompile(`\b(?:name|agent)["']?[ \t]*:[ \t]*["']?([^"'#,}\n]+)`)
)

// parse reads data. previous is the outcome for the same path last time, or nil.
func parse(path string, data []byte, how reading, previous *file) *file {
	f := &file{path: path, reading: how, ours: true}
	r := &node.Report{File: path}
	text := node.Text(data, r)
	f.blank = strings.TrimSpace(text) == "" && !r.Failed()

	var declared short.File
	isShort := how.form != 0 && (how.form&(short.Agent|short.Config|skillForms) != 0 || !envelopeKey.MatchString(text))
	switch {
	case !isShort:
		declared.Decls, f.ours = readManifests(text, how.named || previous != nil && previous.ours, how.values, r)
	case f.blank && how.form&short.Single != 0:
		r.Errorf(1, "", "the file is empty")
	case how.form&skillForms != 0 && !r.Failed():
		declared.Decls = readSkill(text, how, r)
	case !r.Failed():
		declared = short.Read(how.form, text, how.values, r)
	}
	if !f.ours {
		if short.FormOf(path) == short.Config && !how.optionalTools {
			f.note = path + " is passed over: settings are read only from the file that --config names"
		} else if len(data) > node.MaxBytes {
			f.note = path + " is passed over: it is larger than the limit of 4 MiB"
		}
		return f
	}
	finish(declared.Decls, how, r)
	f.readCases(declared.Decls, r)
	f.readInputFiles(declared.Decls, r)
	f.problems = sorted(r.Problems)
	if r.Failed() {
		f.fail(text, previous)
		return f
	}
	attachWarnings(declared.Decls, f.problems)
	f.good = &declared
	return f
}

// unreadable is the outcome for a file that could not be read.
func unreadable(path string, how reading, err error, previous *file) *file {
	f := &file{path: path, reading: how, ours: true, problems: []Problem{readProblem(path, err)}}
	f.fail("", previous)
	return f
}

func (f *file) fail(text string, previous *file) {
	f.fault = f.problems[slices.IndexFunc(f.problems, func(p Problem) bool { return !p.Warning })].String()
	if previous != nil {
		f.good = previous.good
	}
	f.gated = gatedIn(text, f.good)
	f.mentions = []string{stem(f.path)}
	if f.form == short.SkillDoc {
		f.mentions[0] = filepath.Base(filepath.Dir(f.path))
	}
	for _, m := range mention.FindAllStringSubmatch(text, -1) {
		f.mentions = append(f.mentions, strings.TrimSpace(m[1]))
	}
}

// stem returns triage for agents/triage.agent.md.
func stem(path string) string {
	name := filepath.Base(path)
	for range 2 {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

// finish defaults and validates the resources of one file.
func finish(decls []*short.Decl, how reading, r *node.Report) {
	lines := map[api.Ref]int{}
	for _, d := range decls {
		head := d.Object.Head()
		head.Origin.BaseDir = how.baseDir
		if t := api.TuningOf(d.Object); t != nil && how.optionalTools {
			t.OptionalTools = true
		}
		api.Default(d.Object)
		validate(d.Decl, r)
		if line, twice := lines[head.Ref()]; twice && head.Name != "" {
			r.Errorf(head.Origin.Line, "name", "%s is also declared at %s:%d", head.Ref(), r.File, line)
		}
		lines[head.Ref()] = head.Origin.Line
	}
}

// camelCase finds the keys that a message of package api names.
var camelCase = regexp.MustCompile(`"[^"]*"|\b[a-z]+(?:[A-Z][a-z]+)+\b`)

func validate(d *node.Decl, r *node.Report) {
	faults := ownFaults(d.Object)
	if d.Short && len(faults) > 0 {
		for _, fault := range faults {
			// In a short file, a field that would have no effect is ignored with a warning.
			idle := strings.HasPrefix(fault.Message, "has no effect") || strings.HasSuffix(fault.Path, "].parameters")
			line, key := d.Position(fault.Path)
			if idle && d.Clear(fault.Path) {
				r.Warnf(line, key, "%s; it is ignored", fault.Message)
			}
		}
		faults = ownFaults(d.Object)
	}
	for _, fault := range faults {
		if d.Reported(fault.Path) {
			continue
		}
		line, key := d.Position(fault.Path)
		if d.Short {
			fault.Message = camelCase.ReplaceAllStringFunc(fault.Message, func(word string) string {
				if word[0] == '"' {
					return word
				}
				return node.Snake(word)
			})
		}
		r.Errorf(line, key, "%s", fault.Message)
	}
}

// attachWarnings gives each warning to the resources that start nearest above
// it. One above them all, such as a lifecycle's top level, concerns them all.
func attachWarnings(decls []*short.Decl, warnings []Problem) {
	for _, w := range warnings {
		start := 0
		for _, d := range decls {
			if line := d.Object.Head().Origin.Line; line <= w.Line {
				start = max(start, line)
			}
		}
		for _, d := range decls {
			if origin := &d.Object.Head().Origin; start == 0 || origin.Line == start {
				origin.Warnings = append(origin.Warnings, w.String())
			}
		}
	}
}
