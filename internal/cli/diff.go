package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
	"leather/internal/cli/diff"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/internal/spec/config"
	"leather/internal/spec/plan"
)

const maxReplays = 1000

// differ holds the flags of diff, what it works with, and what it has read.
type differ struct {
	applyFlags
	replay int
	format string

	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	applier  applier
	runtimes runtimeFactory

	client *client.Client
	stored api.Set
	// local is what the working copy of a git Source declares, with this machine's paths.
	local api.Set
}

func diffCommand(e *env) *cobra.Command {
	d := differ{applyFlags: applyFlags{Apply: wire.Apply{DryRun: true}}}
	cmd := &cobra.Command{
		Use:   "diff -f DIR|FILE|-",
		Short: "Show what apply would change, and what follows from that",
		Long: `Show the fields that apply would change, and then the consequences. In a clone of
a git Source's repository, show what pushing the files would do.
The exit code is 0 for nothing, 1 for something and 2 for an error.`,
		Example: "leather diff -f agents --prune\nleather diff -f agents --replay 5 -o markdown",
		Args:    noArgsButFiles,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if d.format != "text" && d.format != "markdown" {
				return usagef("-o takes text or markdown, not %q", d.format)
			}
			if cmd.Flags().Changed("replay") && (d.replay < 1 || d.replay > maxReplays) {
				return usagef("--replay takes a number of runs, from 1 to %d", maxReplays)
			}
			d.streams, d.settings, d.secrets = e.streams, e.settings, e.secrets
			d.applier = newApplier(e)
			d.applier.fetch = true
			d.runtimes = e.runtimes()
			return d.run(cmd.Context())
		},
	}
	d.addFlags(cmd)
	addGitLoginFlag(cmd)
	cmd.Flags().IntVar(&d.replay, "replay", 0, "Run each changed agent on its last `N` inputs. It calls the model, and no tool.")
	cmd.Flags().StringVarP(&d.format, "output", "o", "text", "The `FORMAT`: text, or markdown for a pull-request comment.")
	return cmd
}

func (d *differ) run(ctx context.Context) (err error) {
	if d.client, err = d.applier.conn.connect(ctx, existing, false); err != nil {
		return err
	}
	if d.stored, err = d.client.Resources(ctx); err != nil {
		return err
	}
	result, err := d.dryRun(ctx)
	if err != nil {
		return err
	}
	d.streams.Warn(result.Warnings...)
	queues, err := d.client.List(ctx, client.Query{Kind: api.FindKind(api.KindQueue)})
	if err != nil {
		return err
	}
	in := diff.Input{
		Stored: d.stored, Changes: result.Changes, Model: d.settings.Model(), Defaults: d.settings.AgentDefaults(), Now: time.Now(),
		Followed: d.followed,
	}
	for _, q := range queues.Items {
		in.Queues = append(in.Queues, q.(*api.Queue))
	}
	report, err := diff.Assess(in)
	if err != nil {
		return err
	}
	d.rememberSecrets(report.After)
	if d.replay > 0 {
		err = d.replayChanged(ctx, report) // what is known so far is still worth printing
	}
	if d.format == "markdown" {
		fmt.Fprint(d.streams.Out, report.Markdown(d.secrets.Scrub))
	} else {
		fmt.Fprint(d.streams.Out, report.Text(d.streams.Columns(), d.secrets.Scrub))
	}
	if err == nil && report.Differs() {
		return &exitError{code: 1}
	}
	return err
}

// dryRun applies the files as apply would or, in a git Source's working copy, as that Source would.
func (d *differ) dryRun(ctx context.Context) (result wire.Result, err error) {
	var copies []diff.WorkingCopy
	var paths []string
	for _, path := range d.paths {
		found := diff.WorkingCopies(ctx, path, d.stored)
		if len(found) == 0 {
			paths = append(paths, path)
		}
		copies = append(copies, found...)
	}
	if len(copies) == 0 {
		_, result, err = d.applier.apply(ctx, &d.applyFlags)
		if err == nil || !strings.Contains(err.Error(), plan.ApartOrForce) {
			return result, err
		}
		// Another checkout is worth comparing, though apply would not take it as it is.
		d.streams.Warn(strings.Split(err.Error(), "\n")...)
		d.Force = true
		return d.client.Apply(ctx, d.Apply)
	}
	if len(paths) > 0 {
		return result, usagef("%s is no part of the repository of %s; compare it by itself", paths[0], copies[0].Source.Ref())
	}
	return d.dryRunAsSources(ctx, copies)
}

// dryRunAsSources applies each working copy as the next commit of its Source.
func (d *differ) dryRunAsSources(ctx context.Context, copies []diff.WorkingCopy) (result wire.Result, err error) {
	d.local = api.Set{}
	req, owners := d.Apply, map[string]bool{}
	for _, c := range copies {
		spec, owner := c.Source.Spec, plan.OwnerOf(c.Source)
		if owners[owner] {
			continue
		}
		fmt.Fprintf(d.streams.ErrOut, "note: comparing %s as the next commit of %s\n", c.Dir, c.Source.Ref())
		if err := c.CheckLinks(ctx); err != nil {
			return result, err
		}
		sources := []source{{Result: c.Read(d.applier.files.values.byName(c.Dir)), owner: owner}}
		if err := report(d.streams, sources); err != nil {
			return result, fmt.Errorf("%w, so %s would refuse the commit", err, c.Source.Ref())
		}
		declared := wire.Declared{Owner: owner, Prune: d.prune || *spec.Prune}
		for _, obj := range objectsOf(sources) {
			data, err := c.Encode(obj)
			if err != nil {
				return result, fmt.Errorf("%s: %w", obj.Ref(), err)
			}
			declared.Objects = append(declared.Objects, data)
			d.local[obj.Ref()] = obj
		}
		req.Sources = append(req.Sources, declared)
		req.AllowEmpty = req.AllowEmpty || spec.AllowEmpty
		owners[owner] = true
	}
	req.Force = req.Force || !d.heldElsewhere(owners)
	return d.client.Apply(ctx, req)
}

// heldElsewhere reports whether another watched source holds something that these owners declare. Among themselves,
// resources move freely.
func (d *differ) heldElsewhere(owners map[string]bool) bool {
	sources := d.stored.List(api.KindSource)
	for ref := range d.local {
		if held := d.stored[ref]; held != nil && !owners[held.Head().Origin.Owner] && plan.Watcher(sources, held) != nil {
			return true
		}
	}
	return false
}

// rememberSecrets keeps leather's own keys out of the report, should one have been pasted into a file.
func (d *differ) rememberSecrets(resources api.Set) {
	for _, name := range append(tools.Withheld(resources), d.settings.SecretVariables()...) {
		d.secrets.Remember(os.Getenv(name))
	}
	d.secrets.Remember(d.settings.Value("llm_api_key"))
}

// replayChanged calls the Models from this process. No run is recorded, and nothing is delivered.
func (d *differ) replayChanged(ctx context.Context, report *diff.Report) error {
	catalog := maps.Clone(report.After)
	maps.Copy(catalog, d.local)
	for _, obj := range catalog.List(api.KindModel) {
		m := obj.Copy().(*api.Model)
		if own := d.settings.Model().Spec; m.Origin.Owner == api.OwnerSettings && d.settings.IsSet("llm_endpoint") {
			m.Spec.Endpoint, m.Spec.APIKey = own.Endpoint, own.APIKey
		}
		m.Spec.Record = ""
		catalog[m.Ref()] = m
	}
	runner, err := d.runtimes.forEvals(ctx, catalog)
	if err != nil {
		return err
	}
	return report.Replay(ctx, d.replay, diff.Replayer{
		Client: d.client, Catalog: catalog,
		Harness: func(def *agent.Definition) (eval.Harness, error) {
			_, err := runner.PrepareAlone(def.ModelRef)
			return runner.Harness(def.Agent), err
		},
		Starting: func(run *api.Run) { fmt.Fprintf(d.streams.ErrOut, "replaying %s of agent/%s\n", run.Ref(), run.Agent) },
	})
}
