package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/agent/tools/skill"
	"leather/internal/base/textx"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
)

const skillSettings = "skill-source state-dir"

func skillsCommand(e *env) *cobra.Command {
	var paths []string
	var from string
	list := &cobra.Command{
		Use: "list", Short: "List the skills, and warn of each that is shadowed or faulty", Args: cobra.NoArgs,
		Annotations: map[string]string{helpSettings: skillSettings},
		RunE:        func(cmd *cobra.Command, _ []string) error { return newSkillFinder(e).list(cmd.Context(), paths, from) },
	}
	list.Flags().StringVar(&from, "source", "", "List only the skills with this `LABEL`, such as project, home or a pack's name.")
	show := &cobra.Command{
		Use: "show NAME", Short: "Show a skill and its instructions", Args: cobra.ExactArgs(1),
		Annotations: map[string]string{helpSettings: skillSettings},
		RunE: func(cmd *cobra.Command, args []string) error {
			return newSkillFinder(e).show(cmd.Context(), paths, args[0])
		},
	}
	addFileFlag(list, &paths, fileUsage)
	addFileFlag(show, &paths, fileUsage)
	cmd := &cobra.Command{Use: "skills", Short: "List and show the skills that agents can use", RunE: needsSubcommand}
	cmd.AddCommand(list, show)
	return cmd
}

// watchedSkillDirs returns the directories of skills for a server to watch: none, unless one is named or exists.
func watchedSkillDirs(settings *config.Settings) []string {
	dirs := settings.SkillDirs("")
	exists := func(dir string) bool {
		_, err := os.Stat(dir)
		return err == nil
	}
	if len(settings.SkillSources) == 0 && !slices.ContainsFunc(dirs, exists) {
		return nil
	}
	return dirs
}

func (r fileReader) readSkillDirs() *load.Result {
	return new(load.Loader).Skills(r.settings.SkillDirs(""))
}

// problemsFor returns the errors, any of which may have cost an agent a skill, and the warnings about those that it names.
func problemsFor(a *api.Agent, found *load.Result) []load.Problem {
	named := map[string]bool{}
	for _, obj := range found.Objects {
		s, ok := obj.(*api.Skill)
		named[obj.Head().Origin.File] = ok && slices.ContainsFunc(a.Spec.Skills, func(entry string) bool {
			return tools.MatchSkill(entry, s)
		})
	}
	return slices.DeleteFunc(slices.Clone(found.Problems), func(p load.Problem) bool { return p.Warning && !named[p.File] })
}

// seenProblems holds the problems that a command has warned of.
type seenProblems map[string]bool

// warnings returns a warning for each new problem. A large pack can have hundreds, so past the first few they are counted.
func (seen seenProblems) warnings(problems []load.Problem) (warnings []string) {
	const shown = 3
	var more int
	for _, p := range problems {
		text := p.String()
		if seen[text] {
			continue
		}
		seen[text] = true
		if len(warnings) < shown || filepath.Base(p.File) != "SKILL.md" {
			warnings = append(warnings, text)
		} else {
			more++
		}
	}
	if more > 0 {
		warnings = append(warnings, fmt.Sprintf("and %d more about skills; leather skills list shows them", more))
	}
	return warnings
}

// skillFinder finds the skills that agents can use.
type skillFinder struct {
	streams  *output.Streams
	settings *config.Settings
	files    fileReader
	conn     connector
}

func newSkillFinder(e *env) skillFinder {
	return skillFinder{streams: e.streams, settings: e.settings, files: e.files(), conn: e.connector()}
}

// find lays -f over the store, over the skill directories. It also returns what is shadowed or faulty.
func (f skillFinder) find(ctx context.Context, paths []string) (skills []*api.Skill, warnings []string, err error) {
	c, err := f.conn.connect(ctx, existing, false)
	if err != nil {
		return nil, nil, err
	}
	stored, err := c.Resources(ctx)
	if err != nil {
		return nil, nil, err
	}
	all := api.Set{}
	overlay := func(objects []api.Object, problems []load.Problem) {
		for _, p := range problems {
			warnings = append(warnings, p.String())
		}
		for _, obj := range objects {
			at := obj.Head().Origin
			if under := all[obj.Ref()]; under != nil && obj.Ref().Kind == api.KindSkill && under.Head().Origin.File != at.File {
				warnings = append(warnings, load.Shadowed(under, cmp.Or(at.File, at.Owner)).String())
			}
			all[obj.Ref()] = obj
		}
	}
	if f.settings.Server == "" {
		dirs := f.files.readSkillDirs()
		overlay(dirs.Objects, dirs.Problems)
	}
	overlay(slices.DeleteFunc(stored.List(api.KindSkill), func(obj api.Object) bool { return !inUse(obj, c.Offline()) }), nil)
	for _, obj := range stored.List(api.KindSource) {
		for _, problem := range obj.(*api.Source).Status.Problems {
			if !c.Offline() && strings.Contains(strings.ToLower(problem), "skill") {
				warnings = append(warnings, problem)
			}
		}
	}
	for _, s := range f.files.read(paths) {
		overlay(s.Objects, s.Problems)
	}
	for _, obj := range all.List(api.KindSkill) {
		skills = append(skills, obj.(*api.Skill))
		warnings = append(warnings, obj.Head().Origin.Warnings...)
	}
	slices.Sort(warnings)
	return skills, slices.Compact(warnings), nil
}

// inUse is false for what only a server's own sources brought in, while no server names them.
func inUse(obj api.Object, offline bool) bool {
	return !obj.Head().Origin.Transient || !offline && !api.IsInactive(obj)
}

func (f skillFinder) list(ctx context.Context, paths []string, from string) error {
	skills, warnings, err := f.find(ctx, paths)
	if err != nil {
		return err
	}
	f.streams.Warn(warnings...)
	t, listed := output.NewTable("NAME", "SOURCE", "DESCRIPTION"), false
	var labels []string
	for _, s := range skills {
		label, about := s.Labels[api.SourceLabel], tools.Summary(s, 100)
		labels = append(labels, label)
		if from != "" && label != from {
			continue
		}
		if about == "" && s.Spec.RoutingNotes != "" {
			about = "(routing notes)"
		}
		t.Add(s.Name, label, about)
		listed = true
	}
	switch {
	case listed:
		return t.Flush(f.streams.Out)
	case from != "":
		return fmt.Errorf("no skill has the source %q%s", from, textx.Suggest(from, labels))
	}
	fmt.Fprintf(f.streams.ErrOut, "No skills in %s, nor in the store.\n", strings.Join(f.settings.SkillDirs(""), ", "))
	return nil
}

func (f skillFinder) show(ctx context.Context, paths []string, name string) error {
	skills, warnings, err := f.find(ctx, paths)
	if err != nil {
		return err
	}
	var names []string
	for _, s := range skills {
		names = append(names, s.Name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		f.streams.Warn(warnings...) // one of them may be why
		return fmt.Errorf("skill %q is not found%s", name, textx.Suggest(name, names))
	}
	s := skills[i]
	f.streams.Warn(slices.DeleteFunc(warnings, func(w string) bool { return !strings.Contains(w, s.Origin.File) })...)
	var toolNames []string
	for _, t := range s.Spec.Tools {
		toolNames = append(toolNames, t.Name)
	}
	for _, line := range [][2]string{
		{"Name", s.Name}, {"Source", s.Labels[api.SourceLabel]}, {"File", s.Origin.File}, {"Description", s.Spec.Description},
		{"Tools", strings.Join(toolNames, ", ")}, {"Commands", strings.Join(s.Spec.Commands, ", ")},
		{"Bundled", strings.Join(skill.Files(s), ", ")},
	} {
		if line[1] != "" {
			fmt.Fprintf(f.streams.Out, "%-13s%s\n", line[0]+":", console.OneLine(line[1]))
		}
	}
	for _, text := range []string{s.Spec.SystemPromptAppend, skill.Text(s)} {
		if text != "" {
			fmt.Fprintf(f.streams.Out, "\n%s\n", strings.TrimSpace(text))
		}
	}
	return nil
}
