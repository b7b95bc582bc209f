package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/work/ask"
)

// exitUnfinished is the exit code of a command whose work is stored, and has not ended.
const exitUnfinished = 3

// waitFlags say whether and how long a command waits for an answer.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (f *waitFlags) add(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVar(&f.wait, "wait", false, usage)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0,
		"Wait no longer than this, and exit with 3 if the work goes on. Implies --wait.")
}

func (f waitFlags) isSet() bool { return f.wait || f.timeout > 0 }

func answerCommand(e *env) *cobra.Command {
	var f waitFlags
	cmd := &cobra.Command{
		Use:   "answer HIDE",
		Short: "Print the last stage's answer to an input, or say where its work stands",
		Long: `Print the last stage's answer to an input. The exit code is 1 if the work has failed or was dropped,
and 3 if it has not ended.`,
		Example:           "leather answer hide_note_20260102_1504_0a1b2c3d --wait",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeNames(e, api.KindHide),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			return printAnswer(ctx, e.streams, c, recordRef(api.KindHide, args[0]).Name, f)
		}),
	}
	f.add(cmd, "Wait for the work to end.")
	return cmd
}

// printAnswer prints what has come of a hide. Meanwhile, it tells of whatever the work waits for.
func printAnswer(ctx context.Context, streams *output.Streams, c *client.Client, id string, f waitFlags) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	if f.timeout > 0 {
		ctx, stop = context.WithTimeout(ctx, f.timeout)
		defer stop()
	}
	errAskedOnce, told := errors.New("it is asked only once"), ""
	outcome, err := c.AwaitWork(ctx, id, func(o ask.Outcome) error {
		if !f.isSet() || c.Offline() {
			return errAskedOnce
		}
		streams.Progress.Follow(o)
		if o.Why != "" && !o.Ended() && o.Summary() != told {
			told = o.Summary()
			fmt.Fprintln(streams.ErrOut, told)
		}
		return nil
	})
	streams.Progress.Clear()
	again := "ask again with leather answer " + id + " --wait"
	switch {
	case outcome.Err() != nil:
		return outcome.Err()
	case outcome.Ended():
		streams.Warn(outcome.Warnings...)
		return streams.PrintAnswer(outcome.Answer)
	case c.Offline() && !client.IsNotFound(err):
		err = fmt.Errorf("no server is running on %s; start one with leather serve, and %s", c.Where(), again)
		return &exitError{exitUnfinished, err}
	case ctx.Err() != nil, errors.Is(err, errAskedOnce):
		return &exitError{exitUnfinished, fmt.Errorf("the work has not ended (%s); %s", outcome.Summary(), again)}
	case errors.Is(err, client.ErrUnfinished):
		return &exitError{exitUnfinished, fmt.Errorf("%w; %s", err, again)}
	}
	return err
}
