package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"leather/api"
	"leather/internal/agent/tools/builtin"
	"leather/internal/base/secret"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/spec/config"
	"leather/store"
)

// probeTimeout bounds each check. A local model may have to be loaded first.
const probeTimeout = time.Minute

func doctorCommand(e *env) *cobra.Command {
	var (
		check bool
		paths []string
	)
	cmd := &cobra.Command{
		Use:   "doctor [--check]",
		Short: "Show each setting and where it comes from",
		Long: `Show each setting, where it comes from and what it overrides. Secrets are masked.
It contacts nothing, unless --check is given. That also shows each model's window
and, where its server tells, its slots and whether it takes tools and images.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "config env-file"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(paths) > 0 && !check {
				return usagef("-f says what --check probes; give both")
			}
			warnOfWeakSettings(cmd.Context(), e.streams, e.settings, e.secrets)
			if err := printSettings(e.streams, e.settings); err != nil || !check {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return newProber(e).check(ctx, paths)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "Also read the whole store, and try each model and each MCP server.")
	addFileFlag(cmd, &paths, "With --check, a `PATH` whose models and MCP servers are tried too. Can be repeated.")
	return cmd
}

// printSettings keeps SOURCE the last column, as scripts expect, and lists what is overridden apart.
func printSettings(streams *output.Streams, settings *config.Settings) error {
	t, shadows := output.NewTable("KEY", "VALUE", "SOURCE"), ""
	for _, entry := range settings.Entries() {
		t.Add(entry.Key, cmp.Or(entry.Value, "(empty)"), entry.Source)
		for _, hidden := range entry.Shadows {
			shadows += fmt.Sprintf("  %s shadows %s\n", entry.Key, console.OneLine(hidden))
		}
	}
	err := t.Flush(streams.Out)
	if shadows != "" {
		fmt.Fprintf(streams.Out, "\nOverridden:\n%s", shadows)
	}
	if why := builtin.CheckSandbox(settings.StateDir, false); why != nil {
		streams.Warn(fmt.Sprintf("there is no sandbox here: %v; each program that an agent runs needs approval, "+
			"unless the Agent says sandbox: {enabled: false}", why))
	}
	return err
}

// finding is the outcome of one check.
type finding struct {
	what, detail string
	err          error
}

// prober tries the store, the models and the MCP servers from this process.
type prober struct {
	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	closers  *closerList
	files    fileReader
	runtimes runtimeFactory
}

func newProber(e *env) prober {
	return prober{
		streams: e.streams, settings: e.settings, secrets: e.secrets, closers: &e.closers, files: e.files(), runtimes: e.runtimes(),
	}
}

func (p prober) check(ctx context.Context, paths []string) error {
	st, state := checkState(ctx, p.settings, p.closers)
	w, err := p.files.readWorkspace(ctx, paths, st)
	if err != nil {
		return err
	}
	skills := p.files.readSkillDirs()
	w.skills = skills.Objects
	warnOfProblems(p.streams, append(w.problems, skills.Errors()...))
	catalog := w.catalog(p.settings.Model(), "")
	if st != nil {
		if err := addServed(ctx, st, w, catalog); err != nil {
			return err
		}
	}
	withServed := maps.Clone(w.stored)
	maps.Copy(withServed, catalog)
	warnOfWeakSecrets(ctx, p.streams, p.settings, p.secrets, withServed)
	runner, err := p.runtimes.quiet(catalog, nil)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("no answer within %s", probeTimeout))
	defer cancel()
	objects := append(catalog.List(api.KindModel), catalog.List(api.KindMCPServer)...)
	findings := make([]finding, len(objects))
	var probes sync.WaitGroup
	for i, obj := range objects {
		probes.Go(func() {
			findings[i].what = obj.Ref().String()
			findings[i].detail, findings[i].err = runner.Probe(ctx, obj)
		})
	}
	probes.Wait()
	if builtin.CheckSandbox(p.settings.StateDir, false) == nil {
		detail := "programs reach only the work directory and the toolchains, and none of leather's secrets"
		if why := builtin.CheckSandbox(p.settings.StateDir, true); why != nil {
			detail += fmt.Sprintf("; with sandbox.network each needs approval: %v", why)
		}
		findings = append(findings, finding{what: "sandbox", detail: detail})
	}
	return printFindings(p.streams, p.secrets, append([]finding{state}, findings...))
}

// addServed adds to catalog what a running server has from its own sources, and its default Model if the settings here name none.
func addServed(ctx context.Context, st *store.Store, w *workspace, catalog api.Set) error {
	socket := client.Socket(ctx, st.Location())
	if socket == nil {
		return nil
	}
	socket.CloseIdleConnections()
	stored, err := st.Read(ctx).Resources("")
	if err != nil {
		return err
	}
	for _, obj := range stored {
		if w.declared[obj.Ref()] != nil || api.IsInactive(obj) {
			continue
		}
		own := api.Lookup[*api.Model](catalog, obj.Ref().Kind, obj.Ref().Name)
		if obj.Head().Origin.Owner != api.OwnerSettings || own != nil && own.Spec.Model == "" {
			catalog[obj.Ref()] = obj
		}
	}
	return nil
}

func printFindings(streams *output.Streams, secrets *secret.Resolver, findings []finding) error {
	t, failures := output.NewTable("CHECK", "RESULT", "DETAIL"), 0
	for _, f := range findings {
		result := "ok"
		if f.err != nil {
			result, f.detail, failures = "failed", f.err.Error(), failures+1
		}
		t.Add(f.what, result, secrets.Scrub(f.detail))
	}
	fmt.Fprintln(streams.Out)
	if err := t.Flush(streams.Out); err != nil || failures == 0 {
		return err
	}
	return fmt.Errorf("%s failed", output.Count(failures, "check"))
}

// checkState creates nothing. It returns the store, if there is one that opens.
func checkState(ctx context.Context, settings *config.Settings, closers *closerList) (*store.Store, finding) {
	dir := settings.StateDir
	f := finding{what: "state_dir", detail: dir + " is writable"}
	info, err := os.Stat(dir)
	for errors.Is(err, fs.ErrNotExist) {
		f.detail, dir = settings.StateDir+" can be created", filepath.Dir(dir)
		info, err = os.Stat(dir)
	}
	f.err = err
	if err == nil && !info.IsDir() {
		f.err = fmt.Errorf("%s is not a directory", dir)
	} else if denied := unix.Access(dir, unix.W_OK); err == nil && denied != nil {
		f.err = fmt.Errorf("%s cannot be written: %w", dir, denied)
	}
	if !hasStore(settings) {
		return nil, f
	}
	st, err := settings.Location().Open(ctx)
	which := "its store"
	if settings.Store != "" {
		f.what, which = "store", "the store in "+settings.Location().String()
	}
	f.err = cmp.Or(f.err, err)
	if err == nil {
		f.detail += ", and " + which + " opens"
		closers.add(st)
	}
	if f.err == nil {
		f.err = checkStore(ctx, st)
	}
	if fault, ok := errors.AsType[*store.Fault](f.err); ok && fault.Reason == store.ReasonDamaged {
		return nil, f
	}
	return st, f
}

// checkStore reads all that is stored, and tries whether there is room for more.
func checkStore(ctx context.Context, st *store.Store) error {
	if err := st.Verify(ctx); err != nil {
		return err
	}
	if fault := st.Fault(); fault != nil {
		return fault
	}
	if !st.HasRoom() {
		return fmt.Errorf("the disk or the quota of %s is full; free some room", st.Dir())
	}
	if err := st.Read(ctx).VerifyContent(); err != nil {
		return err
	}
	return client.CheckReady(ctx, st.Location())
}
