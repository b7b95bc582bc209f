package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"leather/internal/agent/eval"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
)

func passOrFail(passed bool) string {
	if passed {
		return "pass"
	}
	return "FAIL"
}

func printReports(streams *output.Streams, reports []*eval.Report, f *testFlags) error {
	if f.format == "json" {
		return streams.Encode(f.format, struct {
			Items []*eval.Report `json:"items"`
		}{reports})
	}
	var parts []string
	if slices.ContainsFunc(reports, func(r *eval.Report) bool { return r.Total > 0 }) {
		parts = append(parts, caseTable(reports, f).String())
	}
	var verdicts string
	for _, r := range reports {
		for _, c := range r.Cases {
			if run := c.FirstFailure(); run != nil {
				text := fmt.Sprintf("--- FAIL %s/%s: %s\n", r.Title(), c.Name, console.OneLine(run.Why))
				if run.Answer != "" {
					text += output.Indent(run.Answer, "    | ") + "\n"
				}
				parts = append(parts, text)
			}
		}
		verdicts += verdictOf(r, f.repeat > 1)
	}
	if len(f.models) > 0 {
		verdicts = modelTable(reports).String()
	}
	_, err := fmt.Fprint(streams.Out, strings.Join(append(parts, verdicts), "\n"))
	return err
}

func caseScore(c *eval.CaseReport, repeated bool) string {
	if !repeated {
		return passOrFail(c.Passed > 0)
	}
	return fmt.Sprintf("%d/%d (%s)", c.Passed, c.Total, interval(c.Score))
}

func caseTable(reports []*eval.Report, f *testFlags) *output.Table {
	if len(f.models) > 0 {
		return modelCaseTable(reports, f.repeat > 1)
	}
	score := func(c *eval.CaseReport) string { return caseScore(c, f.repeat > 1) }
	tokens := func(c *eval.CaseReport) string { return strconv.FormatInt(c.Tokens/int64(c.Total), 10) }
	header := []string{"EVAL", "CASE", "RESULT", "TOKENS"}
	if len(f.against) > 0 {
		header = append(header, "AGAINST", "TOKENS", "CHANGE")
	}
	t := output.NewTable(header...)
	for _, r := range reports {
		for i, c := range r.Cases {
			row := []string{r.Name, c.Name, score(c), tokens(c)}
			if r.Comparison != nil {
				other := r.Against.Cases[i]
				row = append(row, score(other), tokens(other), []string{"worse", "same", "better"}[1+cmp.Compare(c.Passed, other.Passed)])
			}
			t.Add(row...)
		}
	}
	return t
}

func interval(s eval.Score) string {
	return fmt.Sprintf("%.0f%%-%.0f%%", 100*s.Interval[0], 100*s.Interval[1])
}

func verdictOf(r *eval.Report, repeated bool) string {
	if r.Error != "" {
		return fmt.Sprintf("ERROR eval/%s: no verdict\n", r.Name)
	}
	rate := func(s eval.Score) string {
		text := fmt.Sprintf("%d/%d passed, %.4g%%", s.Passed, s.Total, 100*s.PassRate)
		if repeated {
			text += " (95% interval " + interval(s) + ")"
		}
		return text
	}
	text := fmt.Sprintf("%-5s eval/%s: %s; it needs %.4g%%\n",
		strings.ToUpper(passOrFail(r.OK)), r.Name, rate(r.Score), 100*r.MinPassRate)
	if c := r.Comparison; c != nil {
		text += fmt.Sprintf("      against: %s\n      better on %s, worse on %d, the same on %d (sign test, p = %.2g)\n",
			rate(r.Against.Score), output.Count(c.Better, "case"), c.Worse, c.Same, c.P)
	}
	return text
}
