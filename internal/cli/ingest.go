package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/fsx"
	"leather/internal/base/progress"
	"leather/internal/cli/output"
	"leather/internal/legacy"
	"leather/internal/work/intake"
)

func ingestCommand(e *env) *cobra.Command {
	var (
		req      intake.Request
		paths    []string
		encoding string
		dryRun   bool
		waiting  waitFlags
	)
	cmd := &cobra.Command{
		Use:         "ingest [FILE] --kind KIND",
		Short:       "Store a file, or stdin, as a hide and queue it",
		Example:     "leather ingest notes.txt --kind note --curing triage\ngit diff | leather ingest --kind diff --source git --wait",
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{helpSettings: "tannery state-dir"},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if req.Kind == "" {
				return usagef("--kind is required")
			}
			if dryRun && waiting.isSet() {
				return usagef("--dry-run stores nothing, so there is no answer to wait for")
			}
			req.EventType = cmp.Or(req.EventType, req.Kind)
			if req.MediaType, err = document.WithEncoding("", encoding); err != nil {
				return usagef("--encoding: %v", err)
			}
			file, err := e.files().readInput(args)
			if err != nil {
				return err
			}
			req.FileName, req.Content = file.Name, file.Content
			warnOfEncoding(cmd.Context(), e.streams, req)
			if err := e.files().routeByFiles(&req, paths); err != nil {
				return err
			}
			return ingest(cmd.Context(), e.streams, e.connector(), req, dryRun, waiting)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Kind, "kind", "", "What sort of input it is. Required.")
	flags.StringVar(&req.Source, "source", "cli", "Where it came from, as routes match it.")
	flags.StringVar(&req.EventType, "event-type", "", "Its event type, as routes match it. Default: its kind.")
	flags.StringVar(&req.Curing, "curing", "", "The Curing that it is for. Default: that of the first matching route.")
	flags.StringVar(&req.Queue, "queue", "", "The queue. Default: the curing's.")
	flags.StringVar(&encoding, "encoding", "", "The `NAME` of a text's encoding, such as windows-1252. Default: UTF-8 or UTF-16.")
	flags.BoolVar(&dryRun, "dry-run", false, "Say where it would go, and store nothing.")
	waiting.add(cmd, "Wait for the last stage of the pipeline, and print its answer.")
	addFileFlag(cmd, &paths, "Look for the route or curing in this `PATH` before the store. Can be repeated.")
	_ = cmd.RegisterFlagCompletionFunc("curing", completeNames(e, api.KindCuring))
	return cmd
}

// ingest stores input, and prints its receipt or waits for its answer. A dry run only says where it would go.
func ingest(
	ctx context.Context, streams *output.Streams, conn connector, req intake.Request, dryRun bool, waiting waitFlags,
) error {
	need := creating
	if dryRun {
		need = existing
	}
	c, err := conn.connect(ctx, need, waiting.isSet())
	if err != nil {
		return err
	}
	req.IgnoreDepth = true
	c.Sent = &progress.Meter{Report: streams.Progress.Show, What: "Sending", Then: "Storing", Total: int64(len(req.Content))}
	receipt, err := c.Ingest(ctx, req, dryRun)
	streams.Progress.Clear()
	if err != nil {
		return err
	}
	switch {
	case !waiting.isSet():
		printReceipt(streams, req, receipt, dryRun)
		return nil
	case receipt.Queue == "":
		return fmt.Errorf("no route matches source %q, so %s goes to no queue; name a curing with --curing", req.Source, receipt.HideID)
	}
	return printAnswer(ctx, streams, c, receipt.HideID, waiting)
}

// readInput returns the file that args name, or stdin as a file with no name, up to the limit of a hide.
func (r fileReader) readInput(args []string) (read document.File, err error) {
	name, input := "stdin", r.streams.In
	if len(args) > 0 && args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return read, err
		}
		defer file.Close()
		name, input = args[0], file
		read.Name = filepath.Base(name)
	}
	if !output.IsTerminal(input) {
		input = io.TeeReader(input, &progress.Meter{Report: r.streams.Progress.Show, What: "Reading " + name})
		defer r.streams.Progress.Clear()
	}
	read.Content, err = fsx.Read(input, name, intake.MaxBytes>>20)
	return read, err
}

// warnOfEncoding tells of a text whose encoding is in doubt, while the person who can name it is still there.
func warnOfEncoding(ctx context.Context, streams *output.Streams, req intake.Request) {
	file := document.File{Name: req.FileName, MediaType: req.MediaType, Content: req.Content}
	if !document.IsPlainText(file) {
		return
	}
	d, err := document.Convert(ctx, file)
	if err != nil {
		streams.Warn(err.Error())
		return
	}
	streams.Warn(d.Warnings...)
}

// routeByFiles fills in the curing and queue that -f or the tannery give, as
// no server may have stored them yet. What they do not know is left to the store.
func (r fileReader) routeByFiles(req *intake.Request, paths []string) error {
	sources := r.read(paths)
	if failed(sources) {
		return report(r.streams, sources)
	}
	if tannery := r.settings.Tannery; tannery != "" {
		if _, err := os.Stat(tannery); err != nil {
			r.streams.Warnf("the tannery reads as empty: %v", err)
		}
		result := legacy.LoadTannery(r.settings)
		printProblems(r.streams, result.Errors())
		if result.Broken[tannery] != "" {
			return fmt.Errorf("%s is broken, so nothing is stored", tannery)
		}
		sources = append(sources, source{Result: result})
	}
	receipt, err := intake.Resolve(api.NewSet(objectsOf(sources)...), *req)
	if err == nil {
		req.Curing, req.Queue, req.HeldBy, req.Vars = receipt.Curing, receipt.Queue, receipt.HeldBy, receipt.Vars
	} else if req.Curing == "" {
		return err
	}
	return nil
}

func printReceipt(streams *output.Streams, req intake.Request, receipt intake.Receipt, dryRun bool) {
	prefix, lines := "", [][2]string{{"hide_id", receipt.HideID}}
	if dryRun {
		prefix = "[dry-run] "
		lines = [][2]string{{"hide_id", "(not created)"}, {"kind", req.Kind}, {"source", req.Source}}
	}
	if receipt.Queue != "" {
		lines = append(lines, [2]string{"curing", receipt.Curing}, [2]string{"queue", receipt.Queue})
	} else {
		streams.Warnf("no route matches source %q, so the hide goes to no queue; name a curing with --curing", req.Source)
	}
	if receipt.HeldBy != "" {
		streams.Warnf("route/%s is suspended, and holds the input until it is resumed", receipt.HeldBy)
	}
	for _, line := range lines {
		fmt.Fprintf(streams.Out, "%s%-9s %s\n", prefix, line[0], line[1])
	}
}
