package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/legacy"
	"leather/internal/spec/load"
)

const classicPlaces = "config agent-dir tool-dir worker-dir mcp-servers-file tannery"

func validateCommand(e *env) *cobra.Command {
	var (
		paths  []string
		strict bool
	)
	cmd := &cobra.Command{
		Use:   "validate [-f DIR|FILE|-]",
		Short: "Check files and the references between them",
		Long: "Check files and the references between them. It needs no store, server, model or secret.\n" +
			"Without -f, it checks the directories that the settings name.",
		Example:     "leather validate -f agents --strict\nleather validate --config config.yaml --tannery tannery.yaml",
		Args:        noArgsButFiles,
		Annotations: map[string]string{ownWarnings: "yes", helpSettings: classicPlaces},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return validate(cmd.Context(), e.files(), paths, strict)
		},
	}
	addFileFlag(cmd, &paths, fileUsage)
	addGitLoginFlag(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "Fail on a warning too.")
	return cmd
}

// validate checks the files of -f or, with none, the workspace that the settings name.
func validate(ctx context.Context, files fileReader, paths []string, strict bool) error {
	streams, settings := files.streams, files.settings
	sources := files.readWhole(ctx, paths)
	var problems []load.Problem
	warned := false
	if len(paths) == 0 {
		sources = files.readClassic()
		problems = legacy.Check(settings, api.NewSet(objectsOf(sources)...))
		warned = len(settings.Warnings) > 0
	}
	streams.Warn(settings.Warnings...)
	problems = append(problems, crossCheck(sources, api.NewSet(files.readSkillDirs().Objects...))...)
	for _, s := range sources {
		if len(paths) > 0 && s.of == nil && len(s.Objects) == 0 && len(s.Errors()) == 0 {
			problems = append(problems, load.Problem{File: s.owner, Message: "declares no resource"})
		}
	}
	err := report(streams, sources, problems...)
	for _, s := range sources {
		problems = append(problems, s.Problems...)
	}
	if err == nil && strict && (warned || len(problems) > 0) {
		err = errors.New("with --strict, a warning is an error")
	}
	printChecked(streams, sources, problems, len(paths) == 0, err == nil)
	return err
}

// printChecked prints a line for each good resource, and a count of files.
func printChecked(streams *output.Streams, sources []source, problems []load.Problem, classic, ok bool) {
	files, bad := map[string]bool{}, map[string]bool{}
	for _, p := range problems {
		bad[p.File] = bad[p.File] || !p.Warning
	}
	for _, s := range sources {
		for _, file := range s.Files {
			files[file] = true
		}
	}
	for _, obj := range objectsOf(sources) {
		name, file := obj.Ref().String(), obj.Head().Origin.File
		if classic {
			name = obj.Head().Name
		}
		if !bad[file] {
			fmt.Fprintf(streams.Out, "ok:     %s  (%s)\n", name, file)
		}
	}
	if ok {
		fmt.Fprintf(streams.Out, "\nvalidated %d file(s) — no errors\n", len(files))
	} else {
		fmt.Fprintf(streams.Out, "\n%d file(s) checked\n", len(files))
	}
}
