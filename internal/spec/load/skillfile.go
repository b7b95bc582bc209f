package load

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/short"
)

// maxSkillName is no part of usableName, where a count would take megabytes to compile at every start.
const maxSkillName = 128

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*?---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\z)`)
	frontKey    = regexp.MustCompile(`^([A-Za-z][\w-]*)[ \t]*:[ \t]*(.*)$`)
	blockMarker = regexp.MustCompile(`^[|>][+-]?$`)
	usableName  = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:-]*$`)
	bashTool    = regexp.MustCompile(`\bBash\(([^()]+)\)`)
)

// readSkill returns the Skill of a SKILL.md, or of a file of routing notes.
func readSkill(text string, how reading, r *node.Report) []*short.Decl {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	s := &api.Skill{Header: api.NewHeader(api.KindSkill, "")}
	s.Labels, s.Origin = map[string]string{api.SourceLabel: how.source}, api.Origin{File: r.File, Line: 1}
	if how.form == short.SkillNotes {
		within, _ := filepath.Rel(packOf(r.File), strings.TrimSuffix(r.File, ".md"))
		s.Name = how.source + "." + strings.ReplaceAll(within, "/", ".")
		s.Spec.RoutingNotes = strings.TrimSpace(text)
	} else {
		s.Spec.Directory, _ = filepath.Rel(how.baseDir, filepath.Dir(r.File))
		describeSkill(s, text, r)
	}
	return []*short.Decl{{Decl: &node.Decl{Object: s, Short: true}}}
}

// describeSkill fills s from a SKILL.md. Other programs read these files too,
// so keys that are not ours pass unremarked, and no fault is more than a warning.
func describeSkill(s *api.Skill, text string, r *node.Report) {
	head := frontMatter.FindString(text)
	body := strings.TrimSpace(text[len(head):])
	var front *yaml.Node
	switch {
	case head != "":
		front = parseFront(head[:strings.LastIndex(head, "---")], r)
	case strings.HasPrefix(body, "---"):
		r.Warnf(1, "", "the front matter has no closing ---; the whole file is taken as instructions")
		opening, _, _ := strings.Cut(body, "\n\n")
		front = frontByLine(opening)
	}
	dir := filepath.Base(filepath.Dir(r.File))
	name := node.Get(front, "name")
	s.Name = strings.TrimSpace(node.String(name))
	if s.Name == "" {
		s.Name = dir
		r.Warnf(1, "name", "is missing; the skill is named %q, after its directory", dir)
	} else if !usableName.MatchString(s.Name) || utf8.RuneCountInString(s.Name) > maxSkillName {
		s.Name = dir
		r.Warnf(name.Line, "name", "should be lower-case letters, digits and hyphens; the skill is named %q, after its directory", dir)
	}
	s.Spec.Description = oneLine(node.String(node.Get(front, "description")))
	if s.Spec.Description == "" {
		first, _, _ := strings.Cut(strings.TrimLeft(body, "#- \n"), "\n")
		s.Spec.Description = oneLine(first)
		r.Warnf(1, "description", "is missing, or is not text; the first line of the instructions stands in")
	}
	if body == "" {
		r.Warnf(1, "", "there are no instructions below the front matter; the description stands in")
	}
	s.Spec.Instructions = cmp.Or(body, s.Spec.Description, s.Name)
	s.Spec.Commands = declaredCommands(front, r)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func parseFront(text string, r *node.Report) *yaml.Node {
	strict := &node.Report{File: r.File}
	docs := node.Parse(text, true, strict)
	if !strict.Failed() && (len(docs) == 0 || node.IsMap(docs[0])) {
		r.Problems = append(r.Problems, strict.Problems...)
		return append(docs, nil)[0]
	}
	fault := Problem{Line: 1, Message: "it is not a list of key: value lines"}
	if i := slices.IndexFunc(strict.Problems, func(p Problem) bool { return !p.Warning }); i >= 0 {
		fault = strict.Problems[i]
	}
	r.Warnf(fault.Line, "", "the front matter is not valid YAML, so it is read line by line: %s", fault.Message)
	return frontByLine(text)
}

// frontByLine reads each key on its own: as YAML if it can, or else as the text up to the next key.
func frontByLine(text string) *yaml.Node {
	front, lines := node.Map(1), strings.Split(text, "\n")
	for i, line := range lines {
		m := frontKey.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		rest := lines[i+1:]
		if end := slices.IndexFunc(rest, frontKey.MatchString); end >= 0 {
			rest = rest[:end]
		}
		more, alone := "\n"+strings.Join(rest, "\n"), &node.Report{}
		value := node.Scalar(strings.Trim(oneLine(blockMarker.ReplaceAllString(m[2], "")+more), `"'`), 0)
		if docs := node.Parse(m[1]+": "+m[2]+more, true, alone); !alone.Failed() && len(docs) == 1 {
			value = cmp.Or(node.Get(docs[0], m[1]), value)
		}
		value.Line = i + 1
		node.Set(front, m[1], value)
	}
	return front
}

// declaredCommands returns those of the key commands, and of each Bash(...) in allowed-tools.
func declaredCommands(front *yaml.Node, r *node.Report) (commands []string) {
	add := func(key string, line int, command string) {
		if program, _, _ := strings.Cut(command, " "); program == "" || strings.Contains(program, "*") {
			r.Warnf(line, key, "%q does not start with the name of a program, so it allows nothing", command)
		} else if !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	for _, item := range node.Items(node.Get(front, "commands")) {
		add("commands", item.Line, oneLine(node.String(item)))
	}
	for _, item := range node.Items(node.Get(front, "allowed-tools")) {
		for _, m := range bashTool.FindAllStringSubmatch(node.String(item), -1) {
			if prefix, open := strings.CutSuffix(m[1], ":*"); open {
				m[1] = prefix + " *"
			}
			add("allowed-tools", item.Line, oneLine(m[1]))
		}
	}
	return commands
}
