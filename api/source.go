package api

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Source is a directory or a git repository of resources that the server watches and keeps applied.
type Source = Resource[SourceSpec, SourceStatus]

// SourceSpec is what to watch.
type SourceSpec struct {
	Path        string            `json:"path,omitempty" doc:"The directory, read recursively, or one file."`
	Git         *Git              `json:"git,omitempty" doc:"A git repository instead. Each commit is applied as a whole or not at all."`
	Directories *Directories      `json:"classic,omitempty" doc:"The directories that the settings name instead. serve sets this."`
	Skills      []string          `json:"skills,omitempty" doc:"Directories of SKILL.md files instead, the one that wins first. serve sets this from its settings."`
	Interval    Duration          `json:"interval,omitempty" default:"30s" doc:"The time between fetches, or between rescans for file systems that send no events. Each also corrects drift."`
	Prune       *bool             `json:"prune,omitempty" default:"true" doc:"Delete the resources that its files no longer declare."`
	AllowEmpty  bool              `json:"allowEmpty,omitempty" doc:"Prune even when the files declare nothing at all."`
	Values      map[string]string `json:"values,omitempty" doc:"Values for the pack that it names, each declared in its pack.yaml."`
	Patches     []Patch           `json:"patches,omitempty" doc:"Changes to its resources, made in order, after the values and before the prefix."`
	NamePrefix  string            `json:"namePrefix,omitempty" doc:"Put before the names of its resources and their queues, and in each reference among them."`
	Suspension
}

// Rewrites reports whether the Source changes the resources that it has read.
func (s *SourceSpec) Rewrites() bool { return len(s.Patches) > 0 || s.NamePrefix != "" }

// Adapts reports whether the Source may make something else of its files than another Source would.
func (s *SourceSpec) Adapts() bool { return s.Rewrites() || len(s.Values) > 0 }

// SyncFields returns the keys of those fields that say how the Source is synced, and that differ from their defaults.
func (s *SourceSpec) SyncFields() (keys []string) {
	var plain Source
	Default(&plain)
	for _, field := range []use{
		{"interval", s.Interval != plain.Spec.Interval}, {"prune", !*s.Prune}, {"allowEmpty", s.AllowEmpty}, {"suspend", s.Suspend},
	} {
		if field.set {
			keys = append(keys, field.key)
		}
	}
	return keys
}

// Directories are the places that the settings name, each for certain kinds. None is read recursively.
type Directories struct {
	AgentDir       string `json:"agentDir,omitempty" doc:"Agents and lifecycles."`
	ToolDir        string `json:"toolDir,omitempty" doc:"Skills and toolsets."`
	WorkerDir      string `json:"workerDir,omitempty" doc:"Workers."`
	MCPServersFile string `json:"mcpServersFile,omitempty" doc:"The list of MCP servers."`
	Tannery        string `json:"tannery,omitempty" doc:"The tannery file, which names the curings' directory."`
}

// SourceStatus is what the source last applied.
type SourceStatus struct {
	Status
	Resources       int       `json:"resources" doc:"The resources that its files declare."`
	Commit          string    `json:"commit,omitempty" doc:"The commit that is applied."`
	AttemptedCommit string    `json:"attemptedCommit,omitempty" doc:"The newest commit fetched. It differs from commit while it cannot be applied."`
	LastChange      time.Time `json:"lastChange,omitzero" doc:"When a sync last changed a resource."`
	Problems        []string  `json:"problems,omitempty" doc:"What is wrong in its files, each with file:line."`
}

var namePrefix = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)

func (s *SourceSpec) checkAdaptation(c *checker) {
	if s.Directories != nil || len(s.Skills) > 0 {
		c.unused("spec", "classic or skills",
			use{"values", len(s.Values) > 0}, use{"patches", len(s.Patches) > 0}, use{"namePrefix", s.NamePrefix != ""})
	}
	// The prefix becomes part of the names of tools and of URLs, and __ ends a server's name in those of its tools.
	if s.NamePrefix != "" && (!namePrefix.MatchString(s.NamePrefix) || strings.Contains(s.NamePrefix, "__")) {
		c.fail("spec.namePrefix", "must be letters, digits, - and single _, starting with a letter or a digit, such as web-")
	}
	for i, patch := range s.Patches {
		patch.check(c, fmt.Sprintf("spec.patches[%d]", i))
	}
}

func (s *SourceSpec) validate(c *checker) {
	s.checkAdaptation(c)
	if s.Git != nil {
		c.unused("spec", "git", use{"classic", s.Directories != nil}, use{"skills", len(s.Skills) > 0})
		if s.Path != "" {
			c.fail("spec.path", "cannot be set together with git; a directory in the repository goes in git.path")
		}
		s.Git.validate(c)
		return
	}
	if len(s.Skills) > 0 {
		c.unused("spec", "skills", use{"path", s.Path != ""}, use{"classic", s.Directories != nil})
		return
	}
	if s.Directories == nil && s.Path == "" {
		c.fail("spec.path", "is required, unless git is set")
		return
	}
	c.oneOf("path", s.Path != "", "classic", s.Directories != nil)
}

var sourceKind = &Kind{
	Name: KindSource, make: func() Named { return new(Source) },
	Doc:      "A directory or a git repository of resources that the server watches and keeps applied.",
	Restarts: true,
	Columns: []Column{
		column("PATH", func(s *Source) string {
			if s.Spec.Directories != nil {
				return "(classic settings)"
			}
			if g := s.Spec.Git; g != nil {
				return strings.TrimSuffix(g.URL+"//"+g.Path, "//")
			}
			return s.Spec.Path + strings.Join(s.Spec.Skills, ",")
		}),
		countColumn("RESOURCES", func(s *Source) int { return s.Status.Resources }),
		timeColumn("CHANGED", func(s *Source) time.Time { return s.Status.LastChange }),
		column("COMMIT", func(s *Source) string { return ShortCommit(s.Status.Commit) }),
		wide(column("ATTEMPTED", func(s *Source) string { return ShortCommit(s.Status.AttemptedCommit) })),
	},
}
