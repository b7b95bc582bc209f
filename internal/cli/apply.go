package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/diff"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/internal/spec/plan"
)

// applyFlags holds the flags that apply and diff share.
type applyFlags struct {
	paths       []string
	prune, wait bool
	wire.Apply
	// followed are the Sources whose resources the request holds.
	followed []api.Ref
}

func (a *applyFlags) addFlags(cmd *cobra.Command) {
	addFileFlag(cmd, &a.paths, fileUsage)
	cmd.Flags().BoolVar(&a.prune, "prune", false, "Delete what the directory applied before and no longer declares. A Source goes by its own prune.")
	cmd.Flags().BoolVar(&a.AllowEmpty, "allow-empty", false, "Prune even if the directory declares nothing at all.")
	cmd.Flags().BoolVar(&a.Force, "force", false, "Take resources that a watched source or another workspace still declares.")
}

func applyCommand(e *env) *cobra.Command {
	var (
		a       applyFlags
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:     "apply -f DIR|FILE|-",
		Short:   "Store the resources in files, all or none",
		Example: "leather apply -f agents --prune --wait\nleather apply -f agents --watch",
		Args:    noArgsButFiles,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("timeout") && !a.wait {
				return usagef("--timeout needs --wait")
			}
			if a.Watch && slices.Contains(a.paths, "-") {
				return usagef("stdin cannot be watched")
			}
			c, result, err := newApplier(e).apply(cmd.Context(), &a)
			if err != nil {
				return err
			}
			var kept []api.Ref
			for _, change := range result.Changes {
				if change.Verb != string(plan.Pruned) {
					kept = append(kept, change.Ref)
				}
			}
			printResult(e.streams, result, a.DryRun)
			if !a.wait {
				return nil
			}
			w := waiter{client: c, settings: e.settings, timeout: timeout}
			if err := w.awaitApplied(cmd.Context(), kept); err != nil {
				return fmt.Errorf("applied, but %w", err)
			}
			return nil
		},
	}
	a.addFlags(cmd)
	cmd.Flags().BoolVar(&a.DryRun, "dry-run", false, "Say what would happen, and store nothing.")
	cmd.Flags().BoolVar(&a.Watch, "watch", false, "Also store the path as a Source, which any server then follows and prunes.")
	cmd.Flags().BoolVar(&a.wait, "wait", false, "Wait until every resource is ready, or suspended.")
	cmd.Flags().DurationVar(&timeout, "timeout", defaultWait, "How long to wait.")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
	return cmd
}

func noArgsButFiles(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("a path goes after -f, as in -f %s", args[0])
	}
	return nil
}

// applier sends files to the store or to a server.
type applier struct {
	streams *output.Streams
	files   fileReader
	conn    connector
	// fetch is set for a dry run that also covers what the server would fetch for git Sources.
	fetch bool
}

func newApplier(e *env) applier {
	return applier{streams: e.streams, files: e.files(), conn: e.connector()}
}

// apply reads the files, reports all their problems and, if none is an error, sends them.
func (p applier) apply(ctx context.Context, a *applyFlags) (c *client.Client, result wire.Result, err error) {
	if len(a.paths) == 0 {
		return nil, result, usagef("give the files with -f DIR, -f FILE or -f -")
	}
	sources := p.read(ctx, a.paths)
	empty := len(objectsOf(sources)) == 0 && !a.prune && !a.Watch
	need := creating
	if a.DryRun || empty || failed(sources) {
		need = existing
	}
	if c, err = p.conn.connect(ctx, need, a.wait); err != nil {
		return nil, result, err
	}
	known, err := c.Resources(ctx)
	if err != nil {
		return nil, result, err
	}
	for _, s := range sources {
		owner, encode := s.onServer(known)
		declared := wire.Declared{Owner: owner, Prune: a.prune && !s.single, Followed: s.of != nil}
		switch {
		case declared.Followed && isSuspended(s.of, known):
			p.streams.Warn(s.of.Ref().String() + " is suspended, so its resources are left as they are")
			continue
		case declared.Followed:
			declared.Prune = *s.of.Spec.Prune && (len(s.Objects) > 0 || a.AllowEmpty)
			a.followed = append(a.followed, s.of.Ref())
		case a.Watch:
			declared.Values = p.files.values.byName(s.owner)
		}
		if declared.Prune {
			maps.DeleteFunc(known, func(_ api.Ref, obj api.Object) bool { return obj.Head().Origin.Owner == owner })
		} else if a.prune && !declared.Followed {
			p.streams.Warn(s.owner + " is not a directory, so nothing is pruned for it")
		}
		for _, obj := range s.Objects {
			data, err := encode(obj)
			if err != nil {
				return nil, result, fmt.Errorf("%s: %w", obj.Ref(), err)
			}
			declared.Objects = append(declared.Objects, data)
		}
		a.Sources = append(a.Sources, declared)
	}
	// What is missing may arrive later, and until then the status says so.
	between := crossCheck(sources, known)
	for i := range between {
		between[i].Warning = true
	}
	if err := report(p.streams, sources, between...); err != nil {
		return nil, result, fmt.Errorf("%w, so nothing is applied", err)
	}
	if empty {
		return nil, result, errors.New("the files declare no resource")
	}
	result, err = c.Apply(ctx, a.Apply)
	return c, result, err
}

func (p applier) read(ctx context.Context, paths []string) []source {
	if p.fetch {
		return p.files.readWhole(ctx, paths)
	}
	sources := p.files.read(paths)
	for _, s := range sources {
		for _, declared := range gitSources(s) {
			s.noteUnfollowed(declared, "a server fetches its repository")
		}
	}
	return sources
}

// onServer returns the owner of a source, and how to encode its resources. Fetched files stand for the server's own checkout.
func (s source) onServer(stored api.Set) (owner string, encode func(api.Object) (json.RawMessage, error)) {
	if s.checkout == nil {
		return s.owner, func(obj api.Object) (json.RawMessage, error) { return json.Marshal(obj) }
	}
	fetched := diff.Fetched(s.checkout.of, s.checkout.top, stored)
	return fetched.OnServer(s.owner), fetched.Encode
}

// isSuspended reports whether a Source is so by its file, or by leather suspend.
func isSuspended(s *api.Source, known api.Set) bool {
	stored := known[s.Ref()]
	return s.Spec.Suspend || stored != nil && stored.Head().Suspended
}

func printResult(streams *output.Streams, result wire.Result, dryRun bool) {
	suffix := ""
	if dryRun {
		suffix = " (dry run)"
	}
	for _, change := range result.Changes {
		fmt.Fprintf(streams.Out, "%s %s%s\n", change.Ref, change.Verb, suffix)
	}
	streams.Warn(result.Warnings...)
}
