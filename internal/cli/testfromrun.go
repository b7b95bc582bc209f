package cli

import (
	"context"
	"fmt"

	"leather/api"
	"leather/internal/agent/eval"
	"leather/internal/spec/load"
	"leather/internal/work/step"
)

func (e *env) caseFromRun(ctx context.Context, f *testFlags) error {
	id := recordRef(api.KindRun, f.fromRun).Name
	if e.settings.Server != "" {
		return usagef("a case is made from a state directory, not through --server; run this on the server's machine")
	}
	if !e.hasStore() {
		return fmt.Errorf("run %q not found: there is no store in %s", id, e.settings.StateDir)
	}
	st, err := e.openStore(ctx)
	if err != nil {
		return err
	}
	run, req, err := step.Journalled(st.Read(ctx), id)
	if err != nil {
		return fmt.Errorf("%w (looked in %s)", err, e.settings.Location())
	} else if !run.Phase.Final() {
		return fmt.Errorf("%s is %s; wait until it has ended", run.Ref(), run.Phase)
	}
	w, err := e.readWorkspace(ctx, f.paths, st)
	if err != nil {
		return err
	}
	found, _ := w.find(api.Ref{Kind: api.KindAgent, Name: run.Agent}) // FromRun says so if it needs the agent.
	own, _ := found.(*api.Agent)
	c, notes, err := eval.FromRun(ctx, run, req, own)
	if err != nil {
		return fmt.Errorf("%s makes no case: %w", run.Ref(), err)
	}
	e.warn(notes...)
	if f.format == "json" {
		return e.printJSONLine(c)
	}
	data, err := load.WriteCase(c)
	if err == nil {
		_, err = e.out.Write(data)
	}
	return err
}
