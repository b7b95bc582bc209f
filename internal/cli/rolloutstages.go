package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"leather/api"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
)

const (
	// shownDifferences is how many pairs are printed. rollout history -o json has all that are kept.
	shownDifferences = 5
	// answerColumns is the width of each of two answers that stand side by side.
	answerColumns = 48
)

// stagesOf returns how an agent's declared revision has done on live work, or "" if it has not been tried there.
func stagesOf(ctx context.Context, c *client.Client, ref api.Ref) (string, error) {
	rollout, err := c.Rollout(ctx, ref, false)
	if err != nil || rollout.Stages == nil {
		return "", err
	}
	stages := rollout.Stages
	var parts []string
	if stages.Shadow != nil {
		parts = append(parts, shadowText(stages))
	}
	if stages.Canary != nil {
		parts = append(parts, canaryText(stages))
	}
	return strings.Join(parts, "\n"), nil
}

func shadowText(stages *api.Stages) string {
	s := stages.Shadow
	var text strings.Builder
	fmt.Fprintf(&text, "Shadow: %s agree, and %.4g%% of %d must; %d not comparable\n",
		s.Agreed, 100**s.Spec.MinAgreement, s.Spec.Runs, s.NotComparable)
	rows := output.NewTable("SIDE", "REVISION", "RUNS", "TOKENS/RUN", "TIME/RUN")
	rows.Add(effortCells("serving", stages.Serving, s.Serving)...)
	rows.Add(effortCells("candidate", stages.Candidate, s.Candidate)...)
	fmt.Fprintln(&text, output.Indent(rows.String(), "  "))
	if s.WhyNotComparable != "" {
		fmt.Fprintf(&text, "  The first that was not comparable: %s\n", console.OneLine(s.WhyNotComparable))
	}
	shown := s.Differences[:min(len(s.Differences), shownDifferences)]
	for _, d := range shown {
		fmt.Fprintf(&text, "\n  %s: %s\n  Input: %s\n%s\n", d.Run, console.OneLine(d.Why),
			console.Fit(console.OneLine(d.Input), 2*answerColumns), output.Indent(sideBySide(d), "    "))
	}
	if more := s.Agreed.Of - s.Agreed.Count - len(shown); more > 0 {
		fmt.Fprintf(&text, "\n  %d more differ; see leather rollout history -o yaml.\n", more)
	}
	return text.String()
}

func canaryText(stages *api.Stages) string {
	c := stages.Canary
	rows := output.NewTable("SIDE", "REVISION", "RUNS", "TOKENS/RUN", "TIME/RUN", "FAILED", "RATED BAD")
	add := func(name, revision string, side api.CanarySide) {
		rows.Add(append(effortCells(name, revision, side.Effort), side.Failed.String(), side.RatedBad.String())...)
	}
	add("serving", stages.Serving, c.Serving)
	add("candidate", stages.Candidate, c.Candidate)
	text := fmt.Sprintf("Canary: %d of %d items, at %d%%\n%s\n",
		c.Candidate.Runs, c.Spec.Runs, *c.Spec.Percent, output.Indent(rows.String(), "  "))
	if c.Candidate.LastFailure != "" {
		text += "  The candidate's last failure: " + console.OneLine(c.Candidate.LastFailure) + "\n"
	}
	return text
}

func effortCells(side, revision string, e api.Effort) []string {
	if e.Runs == 0 {
		return []string{side, revision, "0", "-", "-"}
	}
	return []string{
		side, revision, strconv.Itoa(e.Runs), fmt.Sprintf("%.0f", e.TokensPerRun()), fmt.Sprintf("%.2fs", e.Seconds/float64(e.Runs)),
	}
}

func sideBySide(d api.Difference) string {
	left, right := answerLines("SERVING", d.Serving), answerLines("CANDIDATE", d.Candidate)
	height := max(len(left), len(right))
	left, right = append(left, make([]string, height-len(left))...), append(right, make([]string, height-len(right))...)
	lines := make([]string, height)
	for i := range lines {
		padding := strings.Repeat(" ", max(answerColumns-console.Cells(left[i]), 0))
		lines[i] = strings.TrimRight(left[i]+padding+" | "+right[i], " ")
	}
	return strings.Join(lines, "\n")
}

func answerLines(heading, answer string) []string {
	return console.Wrap(heading+"\n"+strings.ReplaceAll(console.Plain(answer), "\t", "  "), answerColumns)
}
