package eval

import (
	"cmp"
	"slices"
	"strings"

	"leather/api"
)

// ApplyRatings makes the case of a run expect what its ratings, newest first, ask for. One bad rating outweighs the good ones.
// Then nothing that the run did is expected any longer, as any of it may have been the fault.
func ApplyRatings(c *api.Case, run *api.Run, ratings []*api.Rating) {
	if !slices.ContainsFunc(ratings, func(r *api.Rating) bool { return r.Verdict == api.RatedBad }) {
		return
	}
	var answer, expected, note string
	if c.Expect.Equals != nil {
		answer = *c.Expect.Equals
	}
	for _, r := range ratings {
		if r.Verdict == api.RatedBad {
			expected, note = cmp.Or(expected, r.Expect), cmp.Or(note, r.Note)
		}
	}
	switch {
	case expected != "" && !strings.Contains(answer, expected):
		c.Expect = api.Expectation{Contains: []string{expected}}
	case expected != "":
		c.Expect = api.Expectation{Equals: &expected} // The bad answer would pass a test of contains.
	default:
		c.Expect = anyAnswerBut(answer)
	}
	if expected == "" && note != "" {
		rubric := "The answer does not have the fault that a reviewer found in an earlier one: " + note
		c.Expect.Judge = &api.Judge{ModelRef: cmp.Or(run.Model, api.DefaultModel), Rubric: rubric}
	}
}

func anyAnswerBut(answer string) api.Expectation {
	e := api.Expectation{Regex: `\S`}
	if answer != "" {
		e.NotContains = []string{answer}
	}
	return e
}
