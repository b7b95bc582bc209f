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
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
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
			if err := e.printSettings(); err != nil || !check {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return e.check(ctx, paths)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "Also read the whole store, and try each model and each MCP server.")
	addFileFlag(cmd, &paths, "With --check, a `PATH` whose models and MCP servers are tried too. Can be repeated.")
	return cmd
}

// printSettings keeps SOURCE the last column, as scripts expect, and lists what is overridden apart.
func (e *env) printSettings() error {
	t, shadows := output.NewTable("KEY", "VALUE", "SOURCE"), ""
	for _, entry := range e.settings.Entries() {
		t.Add(entry.Key, cmp.Or(entry.Value, "(empty)"), entry.Source)
		for _, hidden := range entry.Shadows {
			shadows += fmt.Sprintf("  %s shadows %s\n", entry.Key, console.OneLine(hidden))
		}
	}
	err := t.Flush(e.out)
	if shadows != "" {
		fmt.Fprintf(e.out, "\nOverridden:\n%s", shadows)
	}
	if why := builtin.CheckSandbox(e.settings.StateDir, false); why != nil {
		e.warn(fmt.Sprintf("there is no sandbox here: %v; each program that an agent runs needs approval, "+
			"unless the Agent says sandbox: {enabled: false}", why))
	}
	return err
}

// finding is the outcome of one check.
type finding struct {
	what, detail string
	err          error
}

func (e *env) check(ctx context.Context, paths []string) error {
	st, state := e.checkState(ctx)
	w, err := e.readWorkspace(ctx, paths, st)
	if err != nil {
		return err
	}
	skills := e.readSkillDirs()
	w.skills = skills.Objects
	e.warnOf(append(w.faults, skills.Errors()...))
	catalog := w.catalog(e.settings.Model(), "")
	withServed := maps.Clone(w.stored)
	maps.Copy(withServed, catalog)
	warnOfWeakSecrets(ctx, e.streams, e.settings, e.secrets, withServed)
	runner, err := e.quietRunner(catalog, nil)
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
	if builtin.CheckSandbox(e.settings.StateDir, false) == nil {
		detail := "programs reach only the work directory and the toolchains, and none of leather's secrets"
		if why := builtin.CheckSandbox(e.settings.StateDir, true); why != nil {
			detail += fmt.Sprintf("; with sandbox.network each needs approval: %v", why)
		}
		findings = append(findings, finding{what: "sandbox", detail: detail})
	}
	return e.printFindings(append([]finding{state}, findings...))
}

func (e *env) printFindings(findings []finding) error {
	t, failures := output.NewTable("CHECK", "RESULT", "DETAIL"), 0
	for _, f := range findings {
		result := "ok"
		if f.err != nil {
			result, f.detail, failures = "failed", f.err.Error(), failures+1
		}
		t.Add(f.what, result, e.secrets.Scrub(f.detail))
	}
	fmt.Fprintln(e.out)
	if err := t.Flush(e.out); err != nil || failures == 0 {
		return err
	}
	return fmt.Errorf("%s failed", count(failures, "check"))
}

// checkState creates nothing. It returns the store, if there is one that opens.
func (e *env) checkState(ctx context.Context) (*store.Store, finding) {
	dir := e.settings.StateDir
	f := finding{what: "state_dir", detail: dir + " is writable"}
	info, err := os.Stat(dir)
	for errors.Is(err, fs.ErrNotExist) {
		f.detail, dir = e.settings.StateDir+" can be created", filepath.Dir(dir)
		info, err = os.Stat(dir)
	}
	if f.err = err; err == nil && !info.IsDir() {
		f.err = fmt.Errorf("%s is not a directory", dir)
	} else if denied := unix.Access(dir, unix.W_OK); err == nil && denied != nil {
		f.err = fmt.Errorf("%s cannot be written: %w", dir, denied)
	}
	if !e.hasStore() {
		return nil, f
	}
	st, err := e.settings.Location().Open(ctx)
	which := "its store"
	if e.settings.Store != "" {
		f.what, which = "store", "the store in "+e.settings.Location().String()
	}
	if f.err = cmp.Or(f.err, err); err == nil {
		f.detail, e.closers = f.detail+", and "+which+" opens", append(e.closers, st)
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
