package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"leather/api"
	"leather/internal/agent/eval"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/work/step"
	"leather/internal/work/trial"
	"leather/store"
)

// printCases does --from-run and --from-feedback.
func printCases(
	ctx context.Context, streams *output.Streams, settings *config.Settings, files fileReader, stores storeOpener, f *testFlags,
) error {
	if settings.Server != "" {
		return usagef("a case is made from a state directory, not through --server; run this on the server's machine")
	}
	id := recordRef(api.KindRun, f.fromRun).Name
	switch {
	case hasStore(settings):
	case f.fromRun != "":
		return fmt.Errorf("run %q not found: there is no store in %s", id, settings.StateDir)
	default:
		return fmt.Errorf("nothing is rated: there is no store in %s", settings.StateDir)
	}
	st, err := stores.open(ctx)
	if err != nil {
		return err
	}
	w, err := files.readWorkspace(ctx, f.paths, st)
	if err != nil {
		return err
	}
	m := caseMaker{streams: streams, reader: st.Read(ctx), workspace: w, where: settings.Location().String()}
	if f.fromRun != "" {
		return m.printRun(ctx, id, f.format)
	}
	return m.printRated(ctx, f.fromFeedback)
}

// caseMaker prints stored runs as cases.
type caseMaker struct {
	streams   *output.Streams
	reader    store.Reader
	workspace *workspace
	// where names the store.
	where string
}

func (m caseMaker) printRun(ctx context.Context, id, format string) error {
	c, notes, err := m.caseOf(ctx, id)
	if err != nil {
		return err
	}
	m.streams.Warn(notes...)
	if format == "json" {
		return m.streams.PrintJSONLine(c)
	}
	data, err := load.WriteCase(c)
	if err == nil {
		_, err = m.streams.Out.Write(data)
	}
	return err
}

// printRated prints a casesFile for an agent, or for curing/NAME. A run that makes no case is named and left out.
func (m caseMaker) printRated(ctx context.Context, name string) error {
	of := recordRef(api.KindAgent, name)
	if curing := recordRef(api.KindCuring, name); curing.Name != name {
		of = curing
	}
	runs, err := m.reader.RatedRuns(of)
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		return fmt.Errorf("no run of %s is rated in %s; a rated run of steps makes a case for curing/NAME, and any other for its agent",
			of, m.where)
	}
	printed := 0
	for _, run := range runs {
		ratings, err := m.reader.RatingsOf(run.Name)
		if err != nil {
			return err
		}
		c, notes, err := m.caseOf(ctx, run.Name)
		if err != nil {
			m.streams.Warnf("%s is left out: %s", run.Ref(), strings.TrimPrefix(err.Error(), run.Ref().String()+" makes no case: "))
			continue
		}
		for _, note := range notes {
			m.streams.Warnf("%s: %s", run.Ref(), note)
		}
		eval.ApplyRatings(&c, run, ratings)
		if err := m.streams.PrintJSONLine(c); err != nil {
			return err
		}
		printed++
	}
	if printed == 0 {
		return fmt.Errorf("no rated run of %s makes a case", of)
	}
	return nil
}

// caseOf returns the case that expects what a run did. The notes say what it cannot keep.
func (m caseMaker) caseOf(ctx context.Context, id string) (c api.Case, notes []string, err error) {
	run, req, err := step.Journalled(m.reader, id)
	hasSteps := errors.Is(err, step.ErrHasSteps)
	if err != nil && !hasSteps {
		return c, nil, fmt.Errorf("%w (looked in %s)", err, m.where)
	}
	if !run.Phase.Final() {
		return c, nil, fmt.Errorf("%s is %s; wait until it has ended", run.Ref(), run.Phase)
	}
	if hasSteps {
		c, notes, err = trial.FromRun(ctx, m.reader, run)
	} else {
		found, _ := m.workspace.find(api.Ref{Kind: api.KindAgent, Name: run.Agent}) // FromRun says so if it needs the agent.
		own, _ := found.(*api.Agent)
		c, notes, err = eval.FromRun(ctx, run, req, own)
	}
	if err != nil {
		return c, nil, fmt.Errorf("%s makes no case: %w", run.Ref(), err)
	}
	return c, notes, nil
}
