package cli

import (
	"context"
	"errors"
	"fmt"

	"leather/api"
	"leather/internal/agent/eval"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/work/step"
	"leather/internal/work/trial"
)

func caseFromRun(
	ctx context.Context, streams *output.Streams, settings *config.Settings, files fileReader, stores storeOpener, f *testFlags,
) error {
	id := recordRef(api.KindRun, f.fromRun).Name
	if settings.Server != "" {
		return usagef("a case is made from a state directory, not through --server; run this on the server's machine")
	}
	if !hasStore(settings) {
		return fmt.Errorf("run %q not found: there is no store in %s", id, settings.StateDir)
	}
	st, err := stores.open(ctx)
	if err != nil {
		return err
	}
	run, req, err := step.Journalled(st.Read(ctx), id)
	hasSteps := errors.Is(err, step.ErrHasSteps)
	if err != nil && !hasSteps {
		return fmt.Errorf("%w (looked in %s)", err, settings.Location())
	} else if !run.Phase.Final() {
		return fmt.Errorf("%s is %s; wait until it has ended", run.Ref(), run.Phase)
	}
	w, err := files.readWorkspace(ctx, f.paths, st)
	if err != nil {
		return err
	}
	var c api.Case
	var notes []string
	if hasSteps {
		c, notes, err = trial.FromRun(ctx, st.Read(ctx), run)
	} else {
		found, _ := w.find(api.Ref{Kind: api.KindAgent, Name: run.Agent}) // FromRun says so if it needs the agent.
		own, _ := found.(*api.Agent)
		c, notes, err = eval.FromRun(ctx, run, req, own)
	}
	if err != nil {
		return fmt.Errorf("%s makes no case: %w", run.Ref(), err)
	}
	streams.Warn(notes...)
	if f.format == "json" {
		return streams.PrintJSONLine(c)
	}
	data, err := load.WriteCase(c)
	if err == nil {
		_, err = streams.Out.Write(data)
	}
	return err
}
