package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
)

type feedbackFlags struct {
	good, bad, withdraw, all bool
	expect, note             string
}

func feedbackCommand(e *env) *cobra.Command {
	var f feedbackFlags
	cmd := &cobra.Command{
		Use:   "feedback RUN (--good | --bad | --withdraw)",
		Short: "Rate the answer of a run",
		Long: `Rate the answer of a run. Rating it again replaces your earlier rating.
A rated run is kept past retention. describe shows its ratings, top counts them
by revision, and test --from-feedback makes cases of them.`,
		Example: `leather feedback run_123 --good
leather feedback run_123 --bad --expect bug --note "A crash is never a question."`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeNames(e, api.KindRun),
		PreRunE:           func(*cobra.Command, []string) error { return f.check() },
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			run := recordRef(api.KindRun, args[0])
			done, err := f.send(ctx, c, run)
			if err == nil {
				fmt.Fprintln(e.streams.Out, run, done)
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.good, "good", false, "The answer is right.")
	flags.BoolVar(&f.bad, "bad", false, "The answer is wrong.")
	flags.StringVar(&f.expect, "expect", "", "With --bad, the `TEXT` that the answer should have held.")
	flags.StringVar(&f.note, "note", "", "A `TEXT` that says why.")
	flags.BoolVar(&f.withdraw, "withdraw", false, "Take your rating back.")
	flags.BoolVar(&f.all, "all", false, "With --withdraw, take back everyone's.")
	return cmd
}

func (f *feedbackFlags) check() error {
	switch {
	case f.good && f.bad || (f.good || f.bad) == f.withdraw:
		return usagef("give one of --good, --bad and --withdraw")
	case f.expect != "" && !f.bad:
		return usagef("--expect goes with --bad")
	case f.note != "" && f.withdraw:
		return usagef("--note goes with --good or --bad")
	case f.all && !f.withdraw:
		return usagef("--all goes with --withdraw")
	}
	return nil
}

// send returns what it has done to the run.
func (f *feedbackFlags) send(ctx context.Context, c *client.Client, run api.Ref) (done string, err error) {
	if f.withdraw {
		return "rating withdrawn", c.Unrate(ctx, run, wire.Unrate{By: userName(), All: f.all})
	}
	body := wire.Rate{Verdict: api.RatedGood, Expect: f.expect, Note: f.note, By: userName()}
	if f.bad {
		body.Verdict = api.RatedBad
	}
	return "rated " + body.Verdict, c.Rate(ctx, run, body)
}

// ratings shows what people think of a run.
func (d *description) ratings(ctx context.Context, run *api.Run) {
	ratings, err := d.client.Ratings(ctx, run.Ref())
	d.err = errors.Join(d.err, err)
	if len(ratings) == 0 {
		return
	}
	table := output.NewTable("VERDICT", "BY", "WHEN", "EXPECT", "NOTE")
	for _, r := range ratings {
		table.Add(r.Verdict, r.By, output.Ago(r.RatedAt), startOf(r.Expect, describedValueCells), startOf(r.Note, describedValueCells))
	}
	d.section("Ratings", table.String())
}
