package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"leather/api"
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
			"Without -f, it checks the classic workspace that the settings name.",
		Example:     "leather validate -f agents --strict\nleather validate --config config.yaml --tannery tannery.yaml",
		Args:        noArgsButFiles,
		Annotations: map[string]string{ownWarnings: "yes", helpSettings: classicPlaces},
		RunE: func(*cobra.Command, []string) error {
			sources := e.readFiles(paths)
			var problems []load.Problem
			warned := false
			if len(paths) == 0 {
				sources = e.readClassic()
				problems, warned = e.classicProblems(sources), len(e.settings.Warnings) > 0
			}
			e.warn(e.settings.Warnings...)
			problems = append(problems, crossCheck(sources, api.NewSet(e.readSkillDirs().Objects...))...)
			for _, s := range sources {
				if len(paths) > 0 && len(s.Objects) == 0 && len(s.Errors()) == 0 {
					problems = append(problems, load.Problem{File: s.owner, Message: "declares no resource"})
				}
			}
			err := e.report(sources, problems...)
			for _, s := range sources {
				problems = append(problems, s.Problems...)
			}
			if err == nil && strict && (warned || len(problems) > 0) {
				err = errors.New("with --strict, a warning is an error")
			}
			e.printChecked(sources, problems, len(paths) == 0, err == nil)
			return err
		},
	}
	addFileFlag(cmd, &paths, fileUsage)
	cmd.Flags().BoolVar(&strict, "strict", false, "Fail on a warning too.")
	return cmd
}

// printChecked keeps classic leather's form: a line for each good resource, and a count of files.
func (e *env) printChecked(sources []source, problems []load.Problem, classic, ok bool) {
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
			fmt.Fprintf(e.out, "ok:     %s  (%s)\n", name, file)
		}
	}
	if ok {
		fmt.Fprintf(e.out, "\nvalidated %d file(s) — no errors\n", len(files))
	} else {
		fmt.Fprintf(e.out, "\n%d file(s) checked\n", len(files))
	}
}

// classicProblems returns what is wrong between a classic workspace and its settings.
func (e *env) classicProblems(sources []source) (problems []load.Problem) {
	s := e.settings
	if _, err := os.Stat(s.AgentDir); err != nil {
		problems = append(problems, load.Problem{File: s.AgentDir, Message: "the agent directory does not exist; set --agent-dir, or give files with -f"})
	}
	if _, err := os.Stat(s.Tannery); s.Tannery != "" && err != nil {
		problems = append(problems, load.Problem{File: s.Tannery, Message: "the tannery file does not exist"})
	}
	all := api.NewSet(objectsOf(sources)...)
	if s.ModelID != "" || s.LLMProvider == api.ProviderEcho || s.LLMProvider == api.ProviderFixture || all[s.Model().Ref()] != nil {
		return problems
	}
	for _, obj := range all.List(api.KindAgent) {
		a := obj.(*api.Agent)
		jobs := slices.DeleteFunc(all.List(api.KindLifecycle), func(job api.Object) bool { return job.(*api.Lifecycle).Spec.Agent != a.Name })
		jobsSay := len(jobs) > 0 && !slices.ContainsFunc(jobs, func(job api.Object) bool { return job.(*api.Lifecycle).Spec.Model == "" })
		if a.Spec.ModelRef == api.DefaultModel && a.Spec.Model == "" && !jobsSay {
			problems = append(problems, load.Problem{File: a.Origin.File, Key: "model",
				Message: "no model is set: give one here, in the lifecycle, in config.yaml or with --model"})
		}
	}
	return problems
}
