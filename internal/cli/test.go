package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/app"
	"leather/internal/base/progress"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/work/trial"
)

type testFlags struct {
	paths, against, models []string
	junit, format          string
	fromRun, fromFeedback  string
	repeat                 int
}

func testCommand(e *env) *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test -f DIR [EVAL]... | --from-run RUN | --from-feedback AGENT",
		Short: "Try agents and curings on the cases of their Evals",
		Long: `Try agents and curings on the cases of their Evals, or of those that are named.
It needs no server and records nothing. The model is real; tools and steps are
answered from each case's stubs, and no hook, cache or output is used.

It exits 0 if every eval reaches its minPassRate, 1 if one does not, and 2 if
there is no verdict, as when a model is down.`,
		Example: `leather test -f agents --junit report.xml
leather test -f agents sorter --repeat 10 --against ../main/agents
leather test -f agents --models small,large
leather test --from-run run_123 -o json >> agents/cases.jsonl
leather test --from-feedback sorter > agents/rated.jsonl`,
		PersistentPreRunE: e.startAnywhere,
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			switch {
			case f.format != "" && f.format != "json":
				return usagef("-o takes only json")
			case f.fromRun != "" && len(names) > 0:
				return usagef("--from-run takes one run, and no eval")
			case f.fromFeedback != "" && len(names) > 0:
				return usagef("--from-feedback takes one agent, and no eval")
			case f.fromRun != "" || f.fromFeedback != "":
				return printCases(ctx, e.streams, e.settings, e.files(), e.stores(), &f)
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
	addGitLoginFlag(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.repeat, "repeat", 1, "Run each case `N` times, and give pass rates with their 95% intervals.")
	flags.StringArrayVar(&f.against, "against", nil,
		"Also run the cases on the agents in `DIR`, and compare them case by case. Can be repeated, as -f can.")
	flags.StringVar(&f.junit, "junit", "", "Write JUnit XML to `FILE`.")
	flags.StringVarP(&f.format, "output", "o", "", "With json, print the results, or the case on one line, as JSON.")
	flags.StringVar(&f.fromRun, "from-run", "", "Print a case made from this `RUN`, and test nothing.")
	flags.StringVar(&f.fromFeedback, "from-feedback", "",
		"Print a casesFile made from the rated runs of this `AGENT`, or of curing/NAME, and test nothing.")
	flags.StringSliceVar(&f.models, "models", nil,
		"Run the evals on each of these `MODELS`, and compare their pass rates, tokens, time and cost.")
	for _, other := range []string{"repeat", "against", "junit", "models"} {
		cmd.MarkFlagsMutuallyExclusive("from-run", "from-feedback", other)
	}
	cmd.MarkFlagsMutuallyExclusive("models", "against")
	return cmd
}

// design is one set of files, ready to run.
type design struct {
	runtime *app.Runtime
	catalog api.Set
	sources []source
	// model is the one that all its agents have been moved to, or nil.
	model *api.Model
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
	sources := t.files.readWhole(ctx, paths)
	if err := report(t.streams, sources); err != nil {
		return nil, err
	}
	w := workspace{declared: api.NewSet(objectsOf(sources)...), skills: t.files.readSkillDirs().Objects}
	catalog := w.catalog(t.settings.Model(), "")
	runner, err := t.runtimes.forEvals(ctx, catalog)
	return &design{runtime: runner, catalog: catalog, sources: sources}, err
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
	// A misspelt tool would make toolNotCalled pass for ever, and so would a misspelt step a count of 0.
	misfit := slices.ContainsFunc(evals, func(ev *api.Eval) bool { return len(api.ValidateIn(ev, t.own.catalog)) > 0 })
	printProblems(t.streams, slices.DeleteFunc(crossCheck(t.own.sources, t.own.catalog), func(p load.Problem) bool {
		return !p.Warning && !misfit || !slices.ContainsFunc(evals, func(ev *api.Eval) bool { return ev.Origin.File == p.File })
	}))
	if misfit {
		return false, errors.New("a case names a step or an output that does not fit its curing")
	}
	designs, err := t.own.onModels(f.models)
	if err != nil {
		return false, err
	}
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
	reports, errs := t.runEach(ctx, designs, evals)
	ok = !slices.ContainsFunc(reports, func(r *eval.Report) bool { return !r.OK })
	if f.junit != "" {
		errs = append(errs, writeJUnit(junit, reports))
	}
	errs = append(errs, printReports(t.streams, reports, f))
	return ok, errors.Join(errs...)
}

// runEach finishes one design before the next, so that a server which holds one model at a time loads each once.
func (t *tester) runEach(ctx context.Context, designs []*design, evals []*api.Eval) (reports []*eval.Report, errs []error) {
	for _, d := range designs {
		for _, ev := range evals {
			r := &eval.Report{Name: ev.Name, Agent: ev.Spec.Agent, Curing: ev.Spec.Curing, MinPassRate: *ev.Spec.MinPassRate}
			if d.model != nil {
				r.Model, r.Spent = d.model.Name, eval.NewSpent(d.model.Spec.Prices)
			}
			if err := t.run(ctx, d, ev, r); err != nil {
				r.Error = t.secrets.Scrub(err.Error())
				errs = append(errs, fmt.Errorf("eval/%s has no verdict: %w", r.Title(), err))
			}
			reports = append(reports, r)
			if ctx.Err() != nil {
				return reports, errs
			}
		}
	}
	return reports, errs
}

func writeJUnit(path string, reports []*eval.Report) error {
	data, err := eval.JUnit(reports)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// candidate is an agent or a Curing that takes the cases.
type candidate struct {
	label   string
	harness func(agent string) eval.Harness
	subject eval.Subject
	results *eval.Design
}

// subject resolves what an Eval names, and returns the agents that its cases run.
func (d *design) subject(ev *api.Eval) (eval.Subject, []*agent.Definition, error) {
	resolver := d.runtime.Resolver()
	resolver.Catalog = d.catalog
	switch obj := d.catalog[ev.Spec.Subject()].(type) {
	case *api.Agent:
		def, err := resolver.Resolve(obj, nil)
		return eval.Agent{Definition: def}, []*agent.Definition{def}, err
	case *api.Curing:
		curing, err := trial.New(resolver, obj)
		if err != nil {
			return nil, nil, err
		}
		return curing, curing.Agents(&ev.Spec), nil
	}
	ref := ev.Spec.Subject()
	return nil, nil, fmt.Errorf("the files declare no %s %q", strings.ToLower(ref.Kind), ref.Name)
}

func (t *tester) newCandidate(
	ctx context.Context, d *design, ev *api.Eval, label string, results *eval.Design, spent *eval.Spent,
) (candidate, error) {
	subject, agents, err := d.subject(ev)
	if err != nil {
		return candidate{}, err
	}
	for _, def := range agents {
		if _, err := d.runtime.PrepareAlone(def.ModelRef); err != nil {
			return candidate{}, err
		}
		for _, down := range d.runtime.ListTools(ctx, def) {
			t.streams.Warn(t.secrets.Scrub(console.OneLine(down.Error())) +
				"; the model is told only of those of its tools that the agent or a case names")
		}
	}
	harness := func(name string) eval.Harness {
		h := d.runtime.Harness(name)
		h.Judges = t.own.runtime.Harness(name).Model // Both designs get the same judges.
		if spent != nil {
			h.OnRun = spent.Add
		}
		return h
	}
	results.Revision, results.Cases = subject.Revision(), []*eval.CaseReport{}
	return candidate{label, harness, subject, results}, nil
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

func (t *tester) candidates(ctx context.Context, d *design, ev *api.Eval, r *eval.Report) ([]candidate, error) {
	own, err := t.newCandidate(ctx, d, ev, "", &r.Design, r.Spent)
	if err != nil || t.other == nil {
		return []candidate{own}, err
	}
	if ref := ev.Spec.Subject(); t.other.catalog[ref] == nil {
		t.streams.Warnf("--against declares no %s %q, so %s is not compared", strings.ToLower(ref.Kind), ref.Name, ev.Ref())
		return []candidate{own}, nil
	}
	r.Against = new(eval.Design)
	other, err := t.newCandidate(ctx, t.other, ev, " (against)", r.Against, nil)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	return []candidate{own, other}, nil
}

// run fills r as far as it gets. The designs take turns, so that a model which drifts does so for both.
func (t *tester) run(ctx context.Context, d *design, ev *api.Eval, r *eval.Report) error {
	if err := t.prepareJudges(ev); err != nil {
		return err
	}
	candidates, err := t.candidates(ctx, d, ev, r)
	if err != nil {
		return err
	}
	defer t.streams.Progress.Clear()
	done, total := 0, len(ev.Spec.Cases)*t.repeat*len(candidates)
	for _, c := range ev.Spec.Cases {
		for range t.repeat {
			for _, cand := range candidates {
				end := t.beginCase(r.Title()+"/"+c.Name+cand.label, done, total)
				done++
				began := time.Now()
				result, err := cand.subject.Case(ctx, cand.harness, &ev.Spec, c)
				if err != nil {
					end("error")
					return fmt.Errorf("case %s%s: %w", c.Name, cand.label, err)
				}
				took := time.Since(began)
				cand.results.Add(result, took.Seconds())
				end(fmt.Sprintf("%s (%s)", passOrFail(result.Passed), took.Round(time.Millisecond)))
			}
		}
	}
	r.OK = ev.Spec.Accepts(r.Passed, r.Total)
	if r.Against != nil {
		r.Comparison = eval.Compare(&r.Design, r.Against)
	}
	return nil
}

// beginCase tells of a case that starts. Where no progress is shown, the first half of its line does so.
func (t *tester) beginCase(name string, done, total int) (end func(result string)) {
	title := fmt.Sprintf("[%d/%d] %s", done+1, total, name)
	if t.streams.Progress == nil {
		fmt.Fprint(t.streams.ErrOut, title+" ... ")
		return func(result string) { fmt.Fprintln(t.streams.ErrOut, result) }
	}
	t.streams.Progress.Show(progress.Status{What: title, Done: int64(done), Total: int64(total)})
	return func(result string) { fmt.Fprintln(t.streams.ErrOut, title, "...", result) }
}
