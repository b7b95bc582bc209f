package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"leather/internal/base/progress"
	"leather/internal/legacy"
	"leather/internal/serve/snapshot"
)

func snapshotCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "snapshot", Short: "Save the state to an archive, or restore it", RunE: needsSubcommand}
	cmd.AddCommand(snapshotSaveCommand(e), snapshotRestoreCommand(e))
	return cmd
}

// withStateDirs makes the RunE of a command that works on this machine's state
// files. A signal only ends its context, so that it can clean up.
func withStateDirs(e *env, run func(context.Context, snapshot.Dirs) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if e.settings.Server != "" {
			return usagef("this works on a state directory, not through --server; run it on the server's machine")
		}
		if _, err := os.Stat(e.settings.Tannery); e.settings.Tannery != "" && err != nil {
			return fmt.Errorf("read the tannery: %w", err)
		}
		dirs, err := legacy.StateDirs(e.settings)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		return run(ctx, snapshot.Dirs(dirs))
	}
}

func snapshotSaveCommand(e *env) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:         "save",
		Short:       "Write the state to a tar.gz, even while a server runs",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "state-dir store tannery"},
		RunE: withStateDirs(e, func(ctx context.Context, dirs snapshot.Dirs) error {
			if file == "" {
				file = "leather-snapshot-" + time.Now().UTC().Format("20060102T150405") + ".tar.gz"
			}
			files, err := snapshot.Save(ctx, dirs, e.settings.Store, file, e.streams.Progress.Show)
			e.streams.Progress.Clear()
			if err != nil {
				return err
			}
			info, err := os.Stat(file)
			if err == nil {
				fmt.Fprintf(e.streams.Out, "snapshot saved: %s (%d files, %.1f KiB)\n", file, files, float64(info.Size())/1024)
			}
			if files == 0 {
				e.streams.Warn("there is no state in " + dirs.State)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&file, "output", "", "The `FILE` to write. Default: leather-snapshot-TIME.tar.gz.")
	return cmd
}

func snapshotRestoreCommand(e *env) *cobra.Command {
	var (
		input string
		force bool
	)
	cmd := &cobra.Command{
		Use:         "restore --input FILE",
		Short:       "Restore the state from an archive",
		Long:        "Restore an archive of up to 32 GiB unpacked and 2,000,000 entries. If it fails, nothing is changed.",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "state-dir store tannery"},
		RunE: withStateDirs(e, func(ctx context.Context, dirs snapshot.Dirs) error {
			archive, err := os.Open(input)
			if err != nil {
				return err
			}
			defer archive.Close()
			meter := &progress.Meter{Report: e.streams.Progress.Show, What: "Unpacking", Then: "Restoring the store"}
			if info, err := archive.Stat(); err == nil {
				meter.Total = info.Size()
			}
			done, err := snapshot.Restore(ctx, dirs, e.settings.Store, io.TeeReader(archive, meter), force)
			e.streams.Progress.Clear()
			if err != nil {
				return fmt.Errorf("%s: %w", input, err)
			}
			if n := len(done.Skipped); n > 0 {
				e.streams.Warnf("skipped %d of its files, such as %s; those under tannery/ need --tannery", n, done.Skipped[0])
			}
			if err := importClassicState(ctx, e.streams, e.settings, creating, done.Classic); err != nil {
				e.streams.Warn(err.Error())
			}
			into := dirs.State
			if e.settings.Store != "" && !done.Classic {
				into += " and " + e.settings.Location().String()
			}
			fmt.Fprintf(e.streams.Out, "snapshot restored: %d files → %s\n", done.Files, into)
			return nil
		}),
	}
	cmd.Flags().StringVar(&input, "input", "", "The archive. Required.")
	cmd.Flags().BoolVar(&force, "force", false,
		"Restore over a state directory or database that is not empty, replacing the database.")
	_ = cmd.MarkFlagRequired("input")
	return cmd
}
