package short

import (
	"path/filepath"
	"strings"
)

// Form is a sort of short file. Forms combine with | into a set.
type Form uint

// The forms. Zero is any other file.
const (
	Agent Form = 1 << iota
	Lifecycle
	Curing
	Worker
	Toolset
	Skill
	Tool
	Servers
	Tannery
	Eval
	// Config is config.yaml, of which only the notify backends are resources.
	Config
	// SkillDoc is a SKILL.md, and SkillNotes a pack's RESOLVER.md or one of its
	// conventions. Package load reads these itself.
	SkillDoc
	SkillNotes
	// EditorServers is an editor's .mcp.json. It runs programs, so it is read only when it is named.
	EditorServers

	// Single are the forms that must declare something.
	Single = Agent | Lifecycle | Curing | Worker | Toolset | Skill | Tool | Eval | SkillDoc
	// Any are the forms that a directory of resources may hold.
	Any = Single | Servers | Tannery
)

var suffixes = map[string]Form{
	".lifecycle": Lifecycle, ".curing": Curing, ".worker": Worker, ".toolset": Toolset, ".skill": Skill, ".tool": Tool,
	".eval": Eval,
}

var wholeNames = map[string]Form{"mcp-servers": Servers, "tannery": Tannery, "config": Config}

// FormOf tells a file's form from its name.
func FormOf(path string) Form {
	name := strings.ToLower(filepath.Base(path))
	if strings.HasSuffix(name, ".agent.md") {
		return Agent
	}
	if name == "skill.md" {
		return SkillDoc
	}
	if name == ".mcp.json" || name == "mcp.json" {
		return EditorServers
	}
	ext := filepath.Ext(name)
	if ext != ".yaml" && ext != ".yml" {
		return 0
	}
	stem := strings.TrimSuffix(name, ext)
	return suffixes[filepath.Ext(stem)] | wholeNames[stem]
}
