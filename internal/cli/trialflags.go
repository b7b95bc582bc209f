package cli

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/internal/base/fsx"
	"leather/internal/work"
	"leather/internal/work/pipeline"
)

// trialFlags are those with which run tries a pipeline.
type trialFlags struct {
	inputs, vars, fields, stubs []string
	dryRun                      bool
}

func (f *trialFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.inputs, "input", nil,
		"The `FILE` that is the item, instead of stdin. Repeat it for a batch or a fan-in.")
	flags.StringArrayVar(&f.vars, "var", nil, "Set one of vars, as `NAME=VALUE`. JSON keeps its type. Can be repeated.")
	flags.StringArrayVar(&f.fields, "item", nil, "Set a field of item, as `NAME=TEXT`, such as event=push. Can be repeated.")
	flags.BoolVar(&f.dryRun, "dry-run", false, "Ask the models, but only show what steps, tools and outputs would send.")
	flags.StringArrayVar(&f.stubs, "stub", nil,
		"In a dry run, the result of a step or an agent's tool, as `NAME=TEXT` or NAME=@FILE. Can be repeated.")
}

func (f *trialFlags) given() bool {
	return f.dryRun || len(f.inputs)+len(f.vars)+len(f.fields)+len(f.stubs) > 0
}

// dryRunOf returns nil unless a dry run is asked for. Several stubs of one step are the results of its elements.
func (f *trialFlags) dryRunOf(def *agent.Definition) (*work.DryRun, error) {
	if !f.dryRun && len(f.stubs) > 0 {
		return nil, usagef("--stub needs --dry-run, as everything else would really be sent")
	}
	if !f.dryRun {
		return nil, nil
	}
	dry := new(work.DryRun)
	for _, flag := range f.stubs {
		name, result, err := readStub(flag)
		if err != nil {
			return nil, err
		}
		step := api.FindStep(def.Steps, name)
		earlier := slices.IndexFunc(dry.Stubs, func(s api.Stub) bool { return s.Step == name || s.Tool == name })
		switch {
		case step != nil && step.Action() == api.ActionSet:
			return nil, usagef("--stub: step %s is a set, which runs as it is", name)
		case earlier >= 0 && (step == nil || step.ForEach == ""):
			return nil, usagef("--stub: %s is given twice, and only a step with forEach takes several results", name)
		case step == nil:
			dry.Stubs = append(dry.Stubs, api.Stub{Tool: name, Result: result})
		case earlier < 0:
			dry.Stubs = append(dry.Stubs, api.Stub{Step: name, Result: result})
		case len(dry.Stubs[earlier].Results) == 0:
			dry.Stubs[earlier] = api.Stub{Step: name, Results: []string{dry.Stubs[earlier].Result, result}}
		default:
			dry.Stubs[earlier].Results = append(dry.Stubs[earlier].Results, result)
		}
	}
	return dry, nil
}

func readStub(flag string) (name, result string, err error) {
	name, result, err = cutPair("--stub", flag)
	path, isFile := strings.CutPrefix(result, "@")
	if err != nil || !isFile {
		return name, result, err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	content, err := fsx.Read(file, path, pipeline.MaxResultBytes>>20)
	return name, string(content), err
}

func cutPair(flag, pair string) (name, value string, err error) {
	name, value, ok := strings.Cut(pair, "=")
	if !ok || name == "" {
		return "", "", usagef("%s takes NAME=VALUE, not %q", flag, pair)
	}
	return name, value, nil
}

// readGiven returns the items and their variables.
func (r agentRunner) readGiven(ctx context.Context, f *runFlags, takesStdin bool) (given work.Given, err error) {
	if len(f.attached) > 0 {
		return given, usagef("--attach goes with a message; give an item with --input")
	}
	vars := map[string]any{}
	for _, pair := range f.trial.vars {
		name, value, err := cutPair("--var", pair)
		if err != nil {
			return given, err
		}
		vars[name] = expr.Parse([]byte(value))
	}
	if len(vars) > 0 {
		given.Vars, _ = expr.JSON(vars) // They have come from JSON, or are text.
	}
	given.Details = map[string]string{}
	for _, pair := range f.trial.fields {
		name, value, err := cutPair("--item", pair)
		if err != nil {
			return given, err
		}
		given.Details[name] = value
	}
	for _, path := range f.trial.inputs {
		file, err := r.files.readInput([]string{path})
		if err != nil {
			return given, err
		}
		given.Files = append(given.Files, file)
	}
	if len(given.Files) > 0 || !takesStdin {
		return given, nil
	}
	content, err := readStdin(ctx, r.streams, f)
	if len(bytes.TrimSpace(content)) > 0 {
		given.Files = []document.File{{Content: content}}
	}
	return given, err
}
