package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
)

type testFlags struct {
	paths, against         []string
	junit, format, fromRun string
	repeat                 int
}

func testCommand(e *env) *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test -f DIR [EVAL]... | --from-run RUN",
		Short: "Try agents on the cases of their Evals",
		Long: `Try agents on the cases of their Evals, or of those that are named. It needs no
server and records nothing. The model is real; tools are answered from each
case's stubs, and no hook, cache or output is used.

It exits 0 if every eval reaches its minPassRate, 1 if one does not, and 2 if
there is no verdict, as when a model is down.`,
		Example: `leather test -f agents --junit report.xml
leather test -f agents sorter --repeat 10 --against ../main/agents
leather test --from-run run_123 -o json >> agents/cases.jsonl`,
		PersistentPreRunE: e.startAnywhere,
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			switch {
			case f.format != "" && f.format != "json":
				return usagef("-o takes only json")
			case f.fromRun != "" && len(names) > 0:
				return usagef("--from-run takes one run, and no eval")
			case f.fromRun != "":
				return caseFromRun(ctx, e.streams, e.settings, e.files(), e.stores(), &f)
			case len(f.paths) == 0:
				return usagef("give the files with -f DIR")
			case f.repeat < 1:
				return usagef("--repeat must be at least 1")
			}
			t := &tester{
				streams: e.streams, settings: e.settings, secrets: e.secrets, files: e.files(), runtimes: e.runtimes(), repeat: f.repeat,
			}
			ok, err := t.runAll(ctx, &f, names)
			if err != nil {
				return &exitError{2, err}
			} else if !ok {
				return &exitError{code: 1}
			}
			return nil
		},
	}
	addFileFlag(cmd, &f.paths, fileUsage)
	flags := cmd.Flags()
	flags.IntVar(&f.repeat, "repeat", 1, "Run each case `N` times, and give pass rates with their 95% intervals.")
	flags.StringArrayVar(&f.against, "against", nil,
		"Also run the cases on the agents in `DIR`, and compare them case by case. Can be repeated, as -f can.")
	flags.StringVar(&f.junit, "junit", "", "Write JUnit XML to `FILE`.")
	flags.StringVarP(&f.format, "output", "o", "", "With json, print the results, or the case on one line, as JSON.")
	flags.StringVar(&f.fromRun, "from-run", "", "Print a case made from this `RUN`, and test nothing.")
	for _, other := range []string{"repeat", "against", "junit"} {
		cmd.MarkFlagsMutuallyExclusive("from-run", other)
	}
	return cmd
}

// design is one set of files, ready to run.
type design struct {
	runtime *app.Runtime
	catalog api.Set
	sources []source
}

// tester runs evals on the design of -f and, if there is one, on that of --against.
type tester struct {
	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	files    fileReader
	runtimes runtimeFactory

	own, other *design
	repeat     int
}

func (t *tester) openDesign(ctx context.Context, paths []string) (*design, error) {
	sources := t.files.read(paths)
	if err := report(t.streams, sources); err != nil {
		return nil, err
	}
	w := workspace{declared: api.NewSet(objectsOf(sources)...), skills: t.files.readSkillDirs().Objects}
	catalog := w.catalog(t.settings.Model(), "")
	runner, err := t.runtimes.forEvals(ctx, catalog)
	return &design{runner, catalog, sources}, err
}

// evals returns those with the given names, or all.
func (d *design) evals(names []string) (chosen []*api.Eval, err error) {
	var known []string
	for i, name := range names {
		names[i] = recordRef(api.KindEval, name).Name
	}
	for _, obj := range d.catalog.List(api.KindEval) {
		known = append(known, obj.Head().Name)
		if len(names) == 0 || slices.Contains(names, obj.Head().Name) {
			chosen = append(chosen, obj.(*api.Eval))
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("the files declare no eval %q%s", name, textx.Suggest(name, known))
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("the files declare no Eval; see leather explain eval")
	}
	return chosen, nil
}

func (t *tester) runAll(ctx context.Context, f *testFlags, names []string) (ok bool, err error) {
	if t.own, err = t.openDesign(ctx, f.paths); err != nil {
		return false, err
	}
	evals, err := t.own.evals(names)
	if err != nil {
		return false, err
	}
	// A misspelt tool would make toolNotCalled pass for ever.
	printProblems(t.streams, slices.DeleteFunc(crossCheck(t.own.sources, t.own.catalog), func(p load.Problem) bool {
		return !p.Warning || !slices.ContainsFunc(evals, func(ev *api.Eval) bool { return ev.Origin.File == p.File })
	}))
	if len(f.against) > 0 {
		if t.other, err = t.openDesign(ctx, f.against); err != nil {
			return false, fmt.Errorf("--against: %w", err)
		}
	}
	junit := secret.Path(t.settings.WorkDir, f.junit)
	if f.junit != "" {
		// Now, so that a wrong path costs no model time, and an old report does not outlive a crash.
		if err := os.MkdirAll(filepath.Dir(junit), 0o750); err != nil {
			return false, err
		}
		if err := os.WriteFile(junit, nil, 0o600); err != nil {
			return false, err
		}
	}
	var reports []*eval.Report
	var errs []error
	ok = true
	for _, ev := range evals {
		r := &eval.Report{Name: ev.Name, Agent: ev.Spec.Agent, MinPassRate: *ev.Spec.MinPassRate}
		if err := t.run(ctx, ev, r); err != nil {
			r.Error = t.secrets.Scrub(err.Error())
			errs = append(errs, fmt.Errorf("%s has no verdict: %w", ev.Ref(), err))
		}
		reports = append(reports, r)
		ok = ok && r.OK
		if ctx.Err() != nil {
			break
		}
	}
	if f.junit != "" {
		errs = append(errs, writeJUnit(junit, reports))
	}
	errs = append(errs, printReports(t.streams, reports, f))
	return ok, errors.Join(errs...)
}

func writeJUnit(path string, reports []*eval.Report) error {
	data, err := eval.JUnit(reports)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// candidate is an agent that takes the cases.
type candidate struct {
	label   string
	harness eval.Harness
	def     *agent.Definition
	results *eval.Design
}

func (t *tester) newCandidate(ctx context.Context, d *design, name, label string, results *eval.Design) (candidate, error) {
	a := api.Lookup[*api.Agent](d.catalog, api.KindAgent, name)
	if a == nil {
		return candidate{}, fmt.Errorf("the files declare no agent %q", name)
	}
	def, err := d.runtime.Resolver().Resolve(a, nil)
	if err != nil {
		return candidate{}, err
	}
	if _, err := d.runtime.PrepareAlone(def.ModelRef); err != nil {
		return candidate{}, err
	}
	for _, down := range d.runtime.ListTools(ctx, def) {
		t.streams.Warn(t.secrets.Scrub(console.OneLine(down.Error())) +
			"; the model is told only of those of its tools that the agent or a case names")
	}
	// Both designs get the same judges.
	h := d.runtime.Harness(name)
	h.Judges = t.own.runtime.Harness(name).Model
	results.Revision, results.Cases = def.Revision, []*eval.CaseReport{}
	return candidate{label, h, def, results}, nil
}

func (t *tester) prepareJudges(ev *api.Eval) error {
	for _, c := range ev.Spec.Cases {
		if c.Expect.Judge == nil {
			continue
		}
		m, err := t.own.runtime.PrepareAlone(c.Expect.Judge.ModelRef)
		if err == nil && m.Spec.Model == "" && m.Spec.Provider != api.ProviderEcho && m.Spec.Provider != api.ProviderFixture {
			err = fmt.Errorf("%s has no model id; set its model", m.Ref())
		}
		if err != nil {
			return fmt.Errorf("the judge of case %s: %w", c.Name, err)
		}
	}
	return nil
}

func (t *tester) candidates(ctx context.Context, ev *api.Eval, r *eval.Report) ([]candidate, error) {
	own, err := t.newCandidate(ctx, t.own, ev.Spec.Agent, "", &r.Design)
	if err != nil || t.other == nil {
		return []candidate{own}, err
	}
	if t.other.catalog[api.Ref{Kind: api.KindAgent, Name: ev.Spec.Agent}] == nil {
		t.streams.Warnf("--against declares no agent %q, so %s is not compared", ev.Spec.Agent, ev.Ref())
		return []candidate{own}, nil
	}
	r.Against = new(eval.Design)
	other, err := t.newCandidate(ctx, t.other, ev.Spec.Agent, " (against)", r.Against)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	return []candidate{own, other}, nil
}

// run fills r as far as it gets. The designs take turns, so that a model which drifts does so for both.
func (t *tester) run(ctx context.Context, ev *api.Eval, r *eval.Report) error {
	if err := t.prepareJudges(ev); err != nil {
		return err
	}
	candidates, err := t.candidates(ctx, ev, r)
	if err != nil {
		return err
	}
	done, total := 0, len(ev.Spec.Cases)*t.repeat*len(candidates)
	for _, c := range ev.Spec.Cases {
		for range t.repeat {
			for _, cand := range candidates {
				done++
				fmt.Fprintf(t.streams.ErrOut, "[%d/%d] %s/%s%s ... ", done, total, ev.Name, c.Name, cand.label)
				began := time.Now()
				result, err := cand.harness.Case(ctx, cand.def, &ev.Spec, c)
				if err != nil {
					fmt.Fprintln(t.streams.ErrOut, "error")
					return fmt.Errorf("case %s%s: %w", c.Name, cand.label, err)
				}
				took := time.Since(began)
				cand.results.Add(result, took.Seconds())
				fmt.Fprintf(t.streams.ErrOut, "%s (%s)\n", passOrFail(result.Passed), took.Round(time.Millisecond))
			}
		}
	}
	r.OK = ev.Spec.Accepts(r.Passed, r.Total)
	if r.Against != nil {
		r.Comparison = eval.Compare(&r.Design, r.Against)
	}
	return nil
}
